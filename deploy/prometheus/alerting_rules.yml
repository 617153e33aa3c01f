# Alerts on the series of recording_rules.yml, which explains the limits.
groups:
  - name: farpoint-alerts
    rules:
      - alert: FarpointUnfamiliarRows
        expr: model:farpoint_ood_rows:ratio > model:farpoint_ood_rows:limit
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.model }}@{{ $labels.version }} flags {{ $value | humanizePercentage }}
            of its rows as unfamiliar
            {{- with printf "topk(1, model_feature:farpoint_ood_features:ratio{model=%q, version=%q})"
            $labels.model $labels.version | query }}, most often for {{ . | first | label "feature" }}{{ end }}
          action: >-
            Check the source of the features most to blame. If the change is real and lasting,
            train again on recent rows.

      - alert: FarpointInputDrift
        expr: model:farpoint_drift:distance > model:farpoint_drift:limit
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            The p-values of {{ $labels.model }}@{{ $labels.version }} are
            {{ $value | printf "%.2f" }} from uniform
          action: >-
            The inputs have changed. Run `farpoint drift` and `farpoint evaluate` on recent rows, then
            `farpoint calibrate` if the scores hold, or train again if not.

      - alert: FarpointFeatureDrift
        expr: model_column:farpoint_mix:ratio{feature!=""} > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            The input {{ $labels.feature }} of {{ $labels.model }}@{{ $labels.version }} differs from
            its training data by {{ $value | printf "%.1f" }} times its limit
          action: >-
            Check that input's source; `farpoint drift` on recent rows says how it changed. If the
            change is real and lasting, train again.

      - alert: FarpointFeatureStuck
        expr: model_feature:farpoint_stuck:ratio > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            The input {{ $labels.feature }} of {{ $labels.model }}@{{ $labels.version }} is stuck at
            one value
          action: >-
            Training never held a value for so long. Check that input's sensor, or whether a default
            has replaced it.

      - alert: FarpointNewValues
        expr: >
          model_bin:farpoint_seen_share:ratio > model_bin:farpoint_share:limit
          and model_bin:farpoint_new_values:expected
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            The input {{ $labels.feature }} of {{ $labels.model }}@{{ $labels.version }}
            {{ if eq $labels.bin "(new)" }}has a new category{{ else }}is missing{{ end }} in
            {{ $value | humanizePercentage }} of its rows
          action: >-
            Training never had this. Mend that input's source, or train again on rows that have it.

      - alert: FarpointErrorAboveExpected
        expr: >
          model_target:farpoint_error:real / model_target:farpoint_error:expected
          and model_target:farpoint_error:real > model_target:farpoint_error:limit
          and model_target:farpoint_judged:info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The error of {{ $labels.model }}@{{ $labels.version }}
            {{- with $labels.target }} in {{ . }}{{ end }} is {{ $value | printf "%.1f" }} times what it
            expects
          action: >-
            Check the labels' source. If they are right, the relation has changed: run `farpoint learn`
            on the labelled rows, and stage the result.

      - alert: FarpointCoverageLost
        expr: >
          model_target:farpoint_coverage:ratio < model_target:farpoint_coverage:limit
          and model_target:farpoint_judged:info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The 95% intervals of {{ $labels.model }}@{{ $labels.version }} hold
            {{ $value | humanizePercentage }} of the labels{{ with $labels.target }} of {{ . }}{{ end }}
          action: >-
            Run `farpoint calibrate` on the labelled rows, or `farpoint learn` if the error has grown too.

      - alert: FarpointRowsNotLogged
        expr: sum by (model, version, instance) (increase(farpoint_unlogged_rows_total[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is losing rows of {{ $labels.model }}@{{ $labels.version }} from its log"
          action: >-
            The server's log says why if the disk is full or the directory cannot be written. Otherwise
            the disk is too slow. Predictions are not affected.

      - alert: FarpointModelChanged
        expr: model:farpoint_checksums:count > 1
        labels: {severity: info}
        annotations:
          summary: "The model file of {{ $labels.model }}@{{ $labels.version }} has changed"
          action: >-
            Its inputs are judged again five minutes after the change. If this stays, the replicas have
            different files.

      - alert: FarpointRequestsFailing
        expr: >
          model:farpoint_failed_requests:ratio > 0.05
          and model:farpoint_failed_requests:ratio * model:farpoint_requests:increase >= 10
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the requests for
            {{ with $labels.model }}{{ . }}@{{ $labels.version }}{{ else }}no known model{{ end }}
            fail
            {{- with printf "topk(1, model_code:farpoint_failed_requests:increase{model=%q, version=%q})"
            $labels.model $labels.version | query }}, most with {{ . | first | label "code" }}{{ end }}
          action: >-
            RESOURCE_EXHAUSTED and DEADLINE_EXCEEDED call for more replicas or smaller requests.
            Other codes mean that callers send a wrong name, column or token.

      - alert: FarpointRowsFailing
        expr: model:farpoint_row_errors:ratio > 0.05 and model:farpoint_row_errors:increase >= 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.model }}@{{ $labels.version }} cannot read
            {{ $value | humanizePercentage }} of its rows
          action: >-
            The `error` field of the replies names the column. Mend its source, or train with
            `--allow-missing` if gaps are normal there.

      - alert: FarpointSlow
        expr: >
          model:farpoint_request_duration_seconds:p99 > 0.5
          and model:farpoint_requests:increase >= 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            1% of the requests for {{ $labels.model }}@{{ $labels.version }} take over
            {{ $value | humanizeDuration }}
          action: Add replicas, or give bulk callers replicas of their own.

      # The wait lets a slow copy finish.
      - alert: FarpointModelLoadFailed
        expr: farpoint_model_load_failing == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not load {{ $labels.model }}@{{ $labels.version }}"
          action: >-
            The server's log says why. Copy the file again or remove it; until then the last good
            model answers.

      - alert: FarpointMetricsWithheld
        expr: farpoint_metrics_withheld == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} withholds its series of drift and errors"
          action: >-
            Give the scrape the server's token or a client certificate, as docs/monitoring.md shows.

      - alert: FarpointNotReady
        expr: farpoint_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no model, or no memory or connections left"
          action: >-
            The server's log says which files it found. Check the path that it was given, and that
            its volume is mounted. If it has a model, it is overloaded: add replicas or memory.

      - alert: FarpointDown
        expr: up{job="farpoint"} == 0 or absent(up{job="farpoint"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ with $labels.instance }}{{ . }} does not answer{{ else }}No server is known{{ end }}
          action: >-
            Read the server's log and restart it. If it runs, check that Prometheus can reach its
            `--metrics-listen` address.
