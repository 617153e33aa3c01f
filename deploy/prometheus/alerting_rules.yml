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
            The mix of inputs has changed. Run `farpoint evaluate` on recent rows, then
            `farpoint calibrate` if the scores hold, or train again if not.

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
