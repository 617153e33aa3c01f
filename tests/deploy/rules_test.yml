# For `promtool test rules`. Each case lists every alert that fires, so it also shows that the
# others stay quiet. Counters are given by their growth in a minute.
rule_files:
  - ../../deploy/prometheus/recording_rules.yml
  - ../../deploy/prometheus/alerting_rules.yml
group_eval_order: [farpoint-service, farpoint-inputs, farpoint-columns, farpoint-quality, farpoint-alerts]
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
      - {series: 'farpoint_ood_features_total{model="m",version="1",feature="flow"}', values: 0+9x60}
      - {series: 'farpoint_ood_features_total{model="m",version="1",feature="age"}', values: 0+1x60}
      - {series: 'farpoint_ood_features_total{model="other",version="1",feature="x"}', values: 0+99x60}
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
              summary: m@1 flags 5% of its rows as unfamiliar, most often for flow
              action: >-
                Check the source of the features most to blame. If the change is real and lasting,
                train again on recent rows.

  - name: effects that are certain but small
    interval: 1m
    input_series:
      - {series: 'farpoint_ood_rows_total{model="m",version="1"}', values: 0+1.9e4x60}
      - {series: 'farpoint_ood_p_value_bucket{model="m",version="1",le="0.41"}', values: 0+5e5x60}
      - *up
      - *rate
      - *large
      - *rows
      - *one
      - *all
    promql_expr_test: [*quiet]

  - name: p-values that crowd towards 1 are drift in a model without a profile
    interval: 1m
    input_series:
      - &none {series: 'farpoint_ood_rows_total{model="m",version="1"}', values: 0x60}
      - &high {series: 'farpoint_ood_p_value_bucket{model="m",version="1",le="0.5"}', values: 0+1e5x60}
      - *up
      - *rate
      - *large
      - *rows
      - *one
      - *all
    promql_expr_test:
      - <<: *firing
        exp_samples: [{labels: '{alertname="FarpointInputDrift"}', value: 1}]

  - name: with a profile, the features tell a narrower mix instead
    interval: 1m
    input_series:
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="x",kind="number"}', values: 900x60}
      - *none
      - *high
      - *rate
      - *large
      - *rows
      - *one
      - *all
      - *up
    promql_expr_test: [*quiet]

  - name: a mix of categories and a number that have changed, and predictions that follow
    interval: 1m
    input_series:
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="plan",kind="category"}', values: 1000x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="plan",bin="monthly"}', values: 0.5x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="plan",bin="monthly"}', values: 0+80x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="plan",bin="1: yearly"}', values: 0.5x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="plan",bin="1: yearly"}', values: 0+20x60}
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="age",kind="number"}', values: 1000x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="age",bin="0: ≤ 20"}', values: 0.25x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="age",bin="0: ≤ 20"}', values: 0+10x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="age",bin="1: ≤ 40"}', values: 0.25x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="age",bin="1: ≤ 40"}', values: 0+10x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="age",bin="2: ≤ 60"}', values: 0.25x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="age",bin="2: ≤ 60"}', values: 0+70x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="age",bin="3: > 60"}', values: 0.25x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="age",bin="3: > 60"}', values: 0+10x60}
      - {series: 'farpoint_prediction_profile_rows{model="m",version="1",target="y",kind="number"}', values: 1000x60}
      - {series: 'farpoint_prediction_expected_share{model="m",version="1",target="y",bin="0: ≤ 1"}', values: 0.5x60}
      - {series: 'farpoint_prediction_rows_total{model="m",version="1",target="y",bin="0: ≤ 1"}', values: 0+100x60}
      - {series: 'farpoint_prediction_expected_share{model="m",version="1",target="y",bin="1: > 1"}', values: 0.5x60}
      - {series: 'farpoint_prediction_rows_total{model="m",version="1",target="y",bin="1: > 1"}', values: 0+0x60}
      - *up
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - {labels: '{alertname="FarpointFeatureDrift"}', value: 2}
      # Kolmogorov's distance of age is 0.3, where its total variation would be 0.45.
      - expr: round(1000 * model_column:farpoint_drift:distance)
        eval_time: 1h
        exp_samples:
          - {labels: '{model="m",version="1",feature="plan"}', value: 300}
          - {labels: '{model="m",version="1",feature="age"}', value: 300}
          - {labels: '{model="m",version="1",target="y"}', value: 500}
      # sqrt((1/500 + 1/1000) / 2 * ln(600 K ways)), for K = 2, 2 and 1, with 4, 2 and 2 ways.
      - expr: round(1000 * model_column:farpoint_drift:limit)
        eval_time: 1h
        exp_samples:
          - {labels: '{model="m",version="1",feature="plan"}', value: 113}
          - {labels: '{model="m",version="1",feature="age"}', value: 108}
          - {labels: '{model="m",version="1",target="y"}', value: 103}

  - name: a change of a feature that is certain but small
    interval: 1m
    input_series:
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="plan",kind="category"}', values: 100000x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="plan",bin="monthly"}', values: 0.5x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="plan",bin="monthly"}', values: 0+59000x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="plan",bin="yearly"}', values: 0.5x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="plan",bin="yearly"}', values: 0+40500x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="plan",bin="(new)"}', values: 0x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="plan",bin="(new)"}', values: 0+500x60}
      - *up
    promql_expr_test: [*quiet]

  - name: a change that is large, in too few rows
    interval: 1m
    input_series:
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="plan",kind="category"}', values: 5000x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="plan",bin="monthly"}', values: 0.5x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="plan",bin="monthly"}', values: 0+1.6x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="plan",bin="yearly"}', values: 0.5x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="plan",bin="yearly"}', values: 0+0.2x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="plan",bin="(new)"}', values: 0x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="plan",bin="(new)"}', values: 0+0.2x60}
      - *up
    promql_expr_test: [*quiet]

  - name: a change that is large, against too small a profile
    interval: 1m
    input_series:
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="plan",kind="category"}', values: 50x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="plan",bin="monthly"}', values: 0.5x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="plan",bin="monthly"}', values: 0+7000x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="plan",bin="yearly"}', values: 0.5x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="plan",bin="yearly"}', values: 0+3000x60}
      - *up
    promql_expr_test: [*quiet]

  - name: a timestamp, which is always present
    interval: 1m
    input_series:
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="time",kind="number"}', values: 5000x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="time",bin="(present)"}', values: 1x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="time",bin="(present)"}', values: 0+1000x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="time",bin="(missing)"}', values: 0x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="time",bin="(missing)"}', values: 0x60}
      - {series: 'farpoint_history_rows{model="m",version="1",feature="time"}', values: 0x60}
      - *up
    promql_expr_test:
      - expr: model_column:farpoint_drift:ratio
        eval_time: 1h
        exp_samples:
          - {labels: 'model_column:farpoint_drift:ratio{model="m",version="1",feature="time"}', value: 0}

  - name: a new category in 2% of the rows, and the first gaps in 3%
    interval: 1m
    input_series:
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="pay",kind="category"}', values: 5000x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="pay",bin="card"}', values: 1x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="pay",bin="card"}', values: 0+950x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="pay",bin="(new)"}', values: 0x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="pay",bin="(new)"}', values: 0+20x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="pay",bin="(missing)"}', values: 0x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="pay",bin="(missing)"}', values: 0+30x60}
      - {series: 'farpoint_missing_values_total{model="m",version="1",feature="pay"}', values: 0+30x60}
      - {series: 'farpoint_rows_total{model="m",version="1"}', values: 0+1000x60}
      - *up
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - {labels: '{alertname="FarpointNewValues"}', value: 2}
      - expr: round(1000 * model_feature:farpoint_missing_values:ratio)
        eval_time: 1h
        exp_samples:
          - {labels: '{model="m",version="1",feature="pay"}', value: 30}
      - expr: round(1000 * model_column:farpoint_drift:ratio)
        eval_time: 1h
        exp_samples:
          - {labels: '{model="m",version="1",feature="pay"}', value: 3000}
    alert_rule_test:
      - alertname: FarpointNewValues
        eval_time: 30m
        exp_alerts:
          - exp_labels: {model: m, version: "1", feature: pay, bin: (new), severity: warning}
            exp_annotations:
              summary: The input pay of m@1 has a new category in 2% of its rows
              action: &mend >-
                Training never had this. Mend that input's source, or train again on rows that have it.
          - exp_labels: {model: m, version: "1", feature: pay, bin: (missing), severity: warning}
            exp_annotations:
              summary: The input pay of m@1 is missing in 3% of its rows
              action: *mend

  - name: a few more new categories and gaps, where both are ordinary
    interval: 1m
    input_series:
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="shop",kind="category"}', values: 5000x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="shop",bin="a"}', values: 0.98x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="shop",bin="a"}', values: 0+920x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="shop",bin="(new, ordinary)"}', values: 0.01x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="shop",bin="(new, ordinary)"}', values: 0+40x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="shop",bin="(missing)"}', values: 0.01x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="shop",bin="(missing)"}', values: 0+40x60}
      - *up
    promql_expr_test: [*quiet]

  - name: a rare state that multiplies, which a model without states lets pass
    interval: 1m
    input_series:
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="status",kind="category"}', values: 100000x60}
      - {series: 'farpoint_history_rows{model="m",version="1",feature="status"}', values: 0x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="status",bin="paid"}', values: 0.999x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="status",bin="paid"}', values: 0+99500x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="status",bin="failed"}', values: 0.001x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="status",bin="failed"}', values: 0+500x60}
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="older",kind="category"}', values: 100000x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="older",bin="paid"}', values: 0.999x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="older",bin="paid"}', values: 0+99500x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="older",bin="failed"}', values: 0.001x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="older",bin="failed"}', values: 0+500x60}
      - *up
    promql_expr_test:
      - expr: count by (alertname, feature) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples: [{labels: '{alertname="FarpointFeatureDrift",feature="status"}', value: 1}]

  - name: a column that holds its value for longer than it may, and two that do not
    interval: 1m
    input_series:
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="stuck",kind="number"}', values: 5000x60}
      - {series: 'farpoint_history_rows{model="m",version="1",feature="stuck"}', values: 0x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="stuck",bin="0: ≤ 0"}', values: 0.95x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="stuck",bin="0: ≤ 0"}', values: 0+100x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="stuck",bin="1: > 0"}', values: 0.05x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="stuck",bin="1: > 0"}', values: 0+0x60}
      - {series: 'farpoint_feature_stuck_rows{model="m",version="1",feature="stuck"}', values: 300x60}
      - {series: 'farpoint_feature_changes_total{model="m",version="1",feature="stuck"}', values: 1x60}
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="resting",kind="number"}', values: 5000x60}
      - {series: 'farpoint_history_rows{model="m",version="1",feature="resting"}', values: 0x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="resting",bin="0: ≤ 0"}', values: 0.95x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="resting",bin="0: ≤ 0"}', values: 0+100x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="resting",bin="1: > 0"}', values: 0.05x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="resting",bin="1: > 0"}', values: 0+0x60}
      - {series: 'farpoint_feature_stuck_rows{model="m",version="1",feature="resting"}', values: 600x60}
      - {series: 'farpoint_feature_changes_total{model="m",version="1",feature="resting"}', values: 1x60}
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="moving",kind="number"}', values: 5000x60}
      - {series: 'farpoint_history_rows{model="m",version="1",feature="moving"}', values: 0x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="moving",bin="0: ≤ 0"}', values: 0.95x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="moving",bin="0: ≤ 0"}', values: 0+100x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="moving",bin="1: > 0"}', values: 0.05x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="moving",bin="1: > 0"}', values: 0+0x60}
      - {series: 'farpoint_feature_stuck_rows{model="m",version="1",feature="moving"}', values: 300x60}
      - {series: 'farpoint_feature_changes_total{model="m",version="1",feature="moving"}', values: 0+1x60}
      - *up
    promql_expr_test:
      - expr: count by (alertname, feature) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples: [{labels: '{alertname="FarpointFeatureStuck",feature="stuck"}', value: 1}]

  - name: a series, whose history gives its columns and its flag room, up to its longest stretch
    interval: 1m
    input_series:
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="slow",kind="number"}', values: 5000x60}
      - {series: 'farpoint_history_rows{model="m",version="1",feature="slow"}', values: 100x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="slow",bin="0: ≤ 0"}', values: 0.8x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="slow",bin="0: ≤ 0"}', values: 0+20x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="slow",bin="1: > 0"}', values: 0.2x60}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="slow",bin="1: > 0"}', values: 0+80x60}
      - {series: 'farpoint_history_scale{model="m",version="1",feature="slow"}', values: 7x60}
      - {series: 'farpoint_history_decay{model="m",version="1",feature="slow"}', values: 0.5x60}
      - {series: 'farpoint_history_scale{model="m",version="1",feature="slow",bin="1: > 0"}', values: 0.7x60}
      - {series: 'farpoint_history_decay{model="m",version="1",feature="slow",bin="1: > 0"}', values: 0x60}
      - {series: 'farpoint_history_rows{model="m",version="1"}', values: 100x60}
      - {series: 'farpoint_history_scale{model="m",version="1"}', values: 3x60}
      - {series: 'farpoint_history_decay{model="m",version="1"}', values: 0.5x60}
      - {series: 'farpoint_history_scale{model="m",version="1",bin="(flagged)"}', values: 2x60}
      - {series: 'farpoint_history_decay{model="m",version="1",bin="(flagged)"}', values: 0.5x60}
      - {series: 'farpoint_longest_batch_rows{model="m",version="1"}', values: 100x60}
      - {series: 'farpoint_rows_total{model="m",version="1"}', values: 0+100x60}
      - *up
      - *rate
      - *large
      - *rows
      - *flagged
      - *low
      - *one
      - *all
    promql_expr_test:
      - *quiet
      - expr: round(100 * model_column:farpoint_drift:limit)
        eval_time: 1h
        exp_samples: [{labels: '{model="m",version="1",feature="slow"}', value: 70}]
      # sin(asin(sqrt(0.01)) + 2 / sqrt(100))^2
      - expr: round(1000 * model:farpoint_ood_rows:limit)
        eval_time: 1h
        exp_samples: [{labels: '{model="m",version="1"}', value: 87}]
      - expr: round(model:farpoint_window_to_history:ratio)
        eval_time: 1h
        exp_samples: [{labels: '{model="m",version="1"}', value: 5}]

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

  - name: a server that runs with no model
    interval: 1m
    input_series:
      - {series: 'farpoint_ready{instance="a"}', values: 1x30 0x30}
      - *up
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - {labels: '{alertname="FarpointNotReady"}', value: 1}

  - name: a restart
    interval: 1m
    input_series:
      - {series: 'up{job="farpoint",instance="a"}', values: 1x30 0 1x30}
      - {series: 'farpoint_ready{instance="a"}', values: 1x30 stale 0 1x29}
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

  - name: a scrape without the token
    interval: 1m
    input_series:
      - *up
      - {series: 'farpoint_metrics_withheld{instance="a"}', values: 1x60}
      - {series: 'farpoint_metrics_withheld{instance="b"}', values: 0x60}
    promql_expr_test:
      - <<: *firing
        exp_samples: [{labels: '{alertname="FarpointMetricsWithheld"}', value: 1}]

  - name: traffic of 40 rows a second reads 40 from its second scrape
    interval: 1m
    input_series:
      - *up
      - {series: 'farpoint_rows_total{model="m",version="1"}', values: _x10 1000+2400x9}
    promql_expr_test:
      - expr: 1 * model:farpoint_rows:rate
        eval_time: 11m
        exp_samples: [{labels: '{model="m",version="1"}', value: 40}]

  - name: labels that bear the model out, and a few that do not
    interval: 1m
    input_series:
      - *up
      - &default {series: 'farpoint_model_default_timestamp_seconds{model="m",version="1"}', values: 0x60}
      - &labelled {series: 'farpoint_labelled_rows_total{model="m",version="1"}', values: 0+100x60}
      - &foreseen {series: 'farpoint_labelled_expected_squared_error_total{model="m",version="1"}', values: 0+400x60}
      - {series: 'farpoint_squared_error_total{model="m",version="1"}', values: 0+576x60}
      - {series: 'farpoint_covered_rows_total{model="m",version="1"}', values: 0+92x60}
      - {series: 'farpoint_model_default_timestamp_seconds{model="few",version="1"}', values: 0x60}
      - {series: 'farpoint_labelled_rows_total{model="few",version="1"}', values: 0+1x60}
      - {series: 'farpoint_covered_rows_total{model="few",version="1"}', values: 0x60}
      - {series: 'farpoint_rows_total{model="m",version="1"}', values: 0+100x60}
      - {series: 'farpoint_expected_squared_error_total{model="m",version="1"}', values: 0+900x60}
      - {series: 'farpoint_predicted_total{model="m",version="1",output="y",sign="+"}', values: 0+100x60}
      - {series: 'farpoint_predicted_total{model="m",version="1",output="y",sign="-"}', values: 0+600x60}
    promql_expr_test:
      - *quiet
      - expr: round(10 * model_target:farpoint_error:real)
        eval_time: 1h
        exp_samples: [{labels: '{model="m",version="1"}', value: 24}]
      - expr: round(10 * model_target:farpoint_error:forecast)
        eval_time: 1h
        exp_samples: [{labels: '{model="m",version="1"}', value: 30}]
      - expr: round(model_output:farpoint_predicted:mean)
        eval_time: 1h
        exp_samples: [{labels: '{model="m",version="1",output="y"}', value: -5}]

  - name: a default that has decayed, beside a version that is only kept
    interval: 1m
    input_series:
      - *up
      - *default
      - *labelled
      - *foreseen
      - {series: 'farpoint_squared_error_total{model="m",version="1"}', values: 0+1600x60}
      - {series: 'farpoint_covered_rows_total{model="m",version="1"}', values: 0+70x60}
      - {series: 'farpoint_labelled_rows_total{model="m",version="0"}', values: 0+100x60}
      - {series: 'farpoint_covered_rows_total{model="m",version="0"}', values: 0+10x60}
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - {labels: '{alertname="FarpointErrorAboveExpected"}', value: 1}
          - {labels: '{alertname="FarpointCoverageLost"}', value: 1}
    alert_rule_test:
      - alertname: FarpointErrorAboveExpected
        eval_time: 10m
        exp_alerts:
          - exp_labels: {model: m, version: "1", severity: warning}
            exp_annotations:
              summary: The error of m@1 is 2.0 times what it expects
              action: >-
                Check the labels' source. If they are right, the relation has changed: run `farpoint learn`
                on the labelled rows, and stage the result.

  - name: a classifier that is wrong twice as often as it expects, and one of two targets
    interval: 1m
    input_series:
      - *up
      - *default
      - *labelled
      - {series: 'farpoint_correct_rows_total{model="m",version="1"}', values: 0+80x60}
      - {series: 'farpoint_labelled_expected_correct_rows_total{model="m",version="1"}', values: 0+90x60}
      - {series: 'farpoint_rows_total{model="two",version="1"}', values: 0+100x60}
      - {series: 'farpoint_labelled_rows_total{model="two",version="1",target="a"}', values: 0+100x60}
      - {series: 'farpoint_labelled_rows_total{model="two",version="1",target="b"}', values: 0+100x60}
      - {series: 'farpoint_covered_rows_total{model="two",version="1",target="a"}', values: 0+95x60}
      - {series: 'farpoint_covered_rows_total{model="two",version="1",target="b"}', values: 0+85x60}
    promql_expr_test:
      - expr: count by (alertname, model, target) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="FarpointErrorAboveExpected",model="m"}', value: 1}
          - {labels: '{alertname="FarpointCoverageLost",model="two",target="b"}', value: 1}

  - name: a log that loses rows
    interval: 1m
    input_series:
      - *up
      - {series: 'farpoint_unlogged_rows_total{model="m",version="1",instance="a"}', values: 0x57 3x3}
      - {series: 'farpoint_unlogged_rows_total{model="m",version="1",instance="b"}', values: 7x60}
    promql_expr_test:
      - <<: *firing
        exp_samples: [{labels: '{alertname="FarpointRowsNotLogged"}', value: 1}]

  - name: a file that is replaced under its version by one with other bins
    interval: 1m
    input_series:
      - *up
      - {series: 'farpoint_model_info{model="m",version="1",checksum="a"}', values: 1x29 stale}
      - {series: 'farpoint_model_info{model="m",version="1",checksum="b"}', values: _x30 1x30}
      - {series: 'farpoint_feature_profile_rows{model="m",version="1",feature="x",kind="number"}', values: 5000x60}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="x",bin="0: ≤ 1"}', values: 1x29 stale}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="x",bin="0: ≤ 1"}', values: 0+1000x29 stale}
      - {series: 'farpoint_feature_expected_share{model="m",version="1",feature="x",bin="0: ≤ 2"}', values: _x30 1x30}
      - {series: 'farpoint_feature_rows_total{model="m",version="1",feature="x",bin="0: ≤ 2"}', values: _x30 0+1000x30}
    promql_expr_test:
      - <<: *quiet
        exp_samples: [{labels: '{alertname="FarpointModelChanged"}', value: 1}]
      - <<: *firing
        exp_samples: []
      - expr: 1 * model_column:farpoint_drift:distance
        eval_time: 40m
        exp_samples: [{labels: '{model="m",version="1",feature="x"}', value: 0}]
