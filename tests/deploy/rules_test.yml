# For `promtool test rules`. Each case lists every alert that fires, so it also shows that the
# others stay quiet. Counters are given by their growth in a minute.
rule_files:
  - ../../deploy/prometheus/recording_rules.yml
  - ../../deploy/prometheus/alerting_rules.yml
group_eval_order: [farpoint-service, farpoint-inputs, farpoint-alerts]
evaluation_interval: 1m

tests:
  - name: heavy traffic on 100 calibration rows, which by chance flag 5% and are 0.15 off uniform
    interval: 1m
    input_series:
      - &up {series: 'up{job="farpoint",instance="a"}', values: 1x60}
      - &rate {series: 'farpoint_false_alarm_rate{model="m",version="1"}', values: 0.01x60}
      - {series: 'farpoint_calibration_rows{model="m",version="1"}', values: 100x60}
      - &rows {series: 'farpoint_ood_p_value_count{model="m",version="1"}', values: 0+1e6x60}
      - &flagged {series: 'farpoint_ood_rows_total{model="m",version="1"}', values: 0+5e4x60}
      - &low {series: 'farpoint_ood_p_value_bucket{model="m",version="1",le="0.35"}', values: 0+5e5x60}
      - &one {series: 'farpoint_ood_p_value_bucket{model="m",version="1",le="1"}', values: 0+1e6x60}
      - &all {series: 'farpoint_ood_p_value_bucket{model="m",version="1",le="+Inf"}', values: 0+1e6x60}
    promql_expr_test:
      - &quiet
        expr: count by (alertname) (count_over_time(ALERTS[1h]))
        eval_time: 1h
        exp_samples: []
      - expr: round(100 * model:farpoint_drift:distance)
        eval_time: 1h
        exp_samples: [{labels: '{model="m",version="1"}', value: 15}]

  - name: the same traffic on 5,000 calibration rows
    interval: 1m
    input_series:
      - &large {series: 'farpoint_calibration_rows{model="m",version="1"}', values: 5000x60}
      - *up
      - *rate
      - *rows
      - *flagged
      - *low
      - *one
      - *all
    promql_expr_test:
      - &firing
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="FarpointUnfamiliarRows"}', value: 1}
          - {labels: '{alertname="FarpointInputDrift"}', value: 1}
    alert_rule_test:
      - alertname: FarpointUnfamiliarRows
        eval_time: 10m
        exp_alerts:
          - exp_labels: {model: m, version: "1", severity: warning}
            exp_annotations:
              summary: m@1 flags 5% of its rows as unfamiliar
              action: >-
                Check the source of the features most to blame. If the change is real and lasting,
                train again on recent rows.

  - name: effects that are certain but small
    interval: 1m
    input_series:
      - {series: 'farpoint_ood_rows_total{model="m",version="1"}', values: 0+2e4x60}
      - {series: 'farpoint_ood_p_value_bucket{model="m",version="1",le="0.4"}', values: 0+5e5x60}
      - *up
      - *rate
      - *large
      - *rows
      - *one
      - *all
    promql_expr_test: [*quiet]

  - name: p-values that crowd towards 1 are drift, though nothing is flagged
    interval: 1m
    input_series:
      - {series: 'farpoint_ood_rows_total{model="m",version="1"}', values: 0x60}
      - {series: 'farpoint_ood_p_value_bucket{model="m",version="1",le="0.5"}', values: 0+1e5x60}
      - *up
      - *rate
      - *large
      - *rows
      - *one
      - *all
    promql_expr_test:
      - <<: *firing
        exp_samples: [{labels: '{alertname="FarpointInputDrift"}', value: 1}]

  - name: low traffic, of which much is flagged, fails or is slow
    interval: 1m
    input_series:
      - {series: 'farpoint_rows_total{model="m",version="1"}', values: 0+2x60}
      - {series: 'farpoint_row_errors_total{model="m",version="1"}', values: 0+1x60}
      - {series: 'farpoint_ood_rows_total{model="m",version="1"}', values: 0+0.6x60}
      - {series: 'farpoint_ood_p_value_count{model="m",version="1"}', values: 0+2x60}
      - {series: 'farpoint_ood_p_value_bucket{model="m",version="1",le="0.2"}', values: 0+1x60}
      - {series: 'farpoint_ood_p_value_bucket{model="m",version="1",le="1"}', values: 0+2x60}
      - {series: 'farpoint_ood_p_value_bucket{model="m",version="1",le="+Inf"}', values: 0+2x60}
      - {series: 'farpoint_requests_total{model="m",version="1",code="OK"}', values: 0+3x60}
      - {series: 'farpoint_requests_total{model="m",version="1",code="INTERNAL"}', values: 0+1x60}
      - {series: 'farpoint_request_duration_seconds_bucket{model="m",version="1",le="5"}', values: 0+4x60}
      - {series: 'farpoint_request_duration_seconds_bucket{model="m",version="1",le="+Inf"}', values: 0+4x60}
      - *up
      - *rate
      - *large
    promql_expr_test: [*quiet]

  - name: an idle server
    interval: 1m
    input_series:
      - {series: 'farpoint_ood_p_value_count{model="m",version="1"}', values: 500x60}
      - {series: 'farpoint_ood_rows_total{model="m",version="1"}', values: 400x60}
      - {series: 'farpoint_requests_total{model="m",version="1",code="INTERNAL"}', values: 90x60}
      - *up
      - *rate
      - *large
    promql_expr_test: [*quiet]

  - name: replicas add up, so that rows too few on each still count
    interval: 1m
    input_series:
      - {series: 'farpoint_ood_p_value_count{model="m",version="1",instance="a"}', values: 0+2x60}
      - {series: 'farpoint_ood_p_value_count{model="m",version="1",instance="b"}', values: 0+2x60}
      - {series: 'farpoint_ood_rows_total{model="m",version="1",instance="a"}', values: 0+0.6x60}
      - {series: 'farpoint_ood_rows_total{model="m",version="1",instance="b"}', values: 0+0.6x60}
      - *up
      - *rate
      - *large
    promql_expr_test:
      - <<: *firing
        exp_samples: [{labels: '{alertname="FarpointUnfamiliarRows"}', value: 1}]

  - name: a busy service with a few failures, cancellations and slow requests
    interval: 1m
    input_series:
      - &ok {series: 'farpoint_requests_total{model="m",version="1",code="OK"}', values: 0+1000x60}
      - {series: 'farpoint_requests_total{model="m",version="1",code="INTERNAL"}', values: 0+20x60}
      - {series: 'farpoint_requests_total{model="m",version="1",code="CANCELLED"}', values: 0+200x60}
      - &answered {series: 'farpoint_rows_total{model="m",version="1"}', values: 0+1000x60}
      - {series: 'farpoint_row_errors_total{model="m",version="1"}', values: 0+20x60}
      - {series: 'farpoint_request_duration_seconds_bucket{model="m",version="1",le="0.1"}', values: 0+995x60}
      - &slow {series: 'farpoint_request_duration_seconds_bucket{model="m",version="1",le="5"}', values: 0+1000x60}
      - &timed {series: 'farpoint_request_duration_seconds_bucket{model="m",version="1",le="+Inf"}', values: 0+1000x60}
      - *up
    promql_expr_test: [*quiet]

  - name: a busy service with many, and callers that name no known model
    interval: 1m
    input_series:
      - {series: 'farpoint_requests_total{model="m",version="1",code="RESOURCE_EXHAUSTED"}', values: 0+100x60}
      - {series: 'farpoint_requests_total{code="NOT_FOUND"}', values: 0+10x60}
      - {series: 'farpoint_row_errors_total{model="m",version="1"}', values: 0+100x60}
      - {series: 'farpoint_request_duration_seconds_bucket{model="m",version="1",le="0.1"}', values: 0+900x60}
      - *up
      - *ok
      - *answered
      - *slow
      - *timed
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - {labels: '{alertname="FarpointRequestsFailing"}', value: 2}
          - {labels: '{alertname="FarpointRowsFailing"}', value: 1}
          - {labels: '{alertname="FarpointSlow"}', value: 1}

  - name: a file that does not load
    interval: 1m
    input_series:
      - {series: 'farpoint_model_load_failing{model="m",version="1"}', values: 0x60}
      - {series: 'farpoint_model_load_failing{model="m",version="2"}', values: _x5 1x55}
      - *up
    promql_expr_test:
      - <<: *firing
        exp_samples: [{labels: '{alertname="FarpointModelLoadFailed"}', value: 1}]

  - name: a half-copied file that loads once it is complete
    interval: 1m
    input_series:
      - {series: 'farpoint_model_load_failing{model="m",version="2"}', values: _x5 1 1 0x53}
      - *up
    promql_expr_test:
      - &never_fired
        <<: *quiet
        expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[1h]))

  - name: a restart
    interval: 1m
    input_series:
      - {series: 'up{job="farpoint",instance="a"}', values: 1x30 0 1x30}
    promql_expr_test: [*never_fired]

  - name: one replica of two is down
    interval: 1m
    input_series:
      - {series: 'up{job="farpoint",instance="b"}', values: 1x50 0x10}
      - *up
    promql_expr_test:
      - &down
        <<: *firing
        exp_samples: [{labels: '{alertname="FarpointDown"}', value: 1}]

  - name: no replica is left to scrape
    interval: 1m
    input_series:
      - {series: 'up{job="farpoint",instance="a"}', values: 1x50 stale}
    promql_expr_test: [*down]
