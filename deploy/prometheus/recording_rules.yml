# What the alerts and both dashboards read, added up over the replicas of each model version.
# A share of no traffic is absent, not NaN: hence "> 0" in the divisors.
groups:
  - name: farpoint-service
    rules:
      - record: model:farpoint_replicas:count
        expr: count by (model, version, family, checksum) (farpoint_model_info)

      - record: model:farpoint_requests:rate
        expr: sum by (model, version) (rate(farpoint_requests_total[5m]))
      - record: model:farpoint_requests:increase
        expr: sum by (model, version) (increase(farpoint_requests_total[5m]))
      - record: model_code:farpoint_failed_requests:rate
        expr: >
          sum by (model, version, code) (rate(farpoint_requests_total{code!~"OK|CANCELLED"}[5m]))
      - record: model:farpoint_failed_requests:ratio
        expr: >
          (sum without (code) (model_code:farpoint_failed_requests:rate)
            or 0 * model:farpoint_requests:rate)
          / (model:farpoint_requests:rate > 0)

      - record: model:farpoint_rows:rate
        expr: sum by (model, version) (rate(farpoint_rows_total[5m]))
      - record: model:farpoint_row_errors:increase
        expr: sum by (model, version) (increase(farpoint_row_errors_total[5m]))
      - record: model:farpoint_row_errors:ratio
        expr: >
          model:farpoint_row_errors:increase
          / (model:farpoint_row_errors:increase
            + sum by (model, version) (increase(farpoint_rows_total[5m])) > 0)

      - record: model_le:farpoint_request_duration_seconds_bucket:rate
        expr: sum by (model, version, le) (rate(farpoint_request_duration_seconds_bucket[5m]))
      - record: model:farpoint_request_duration_seconds:p50
        expr: histogram_quantile(0.5, model_le:farpoint_request_duration_seconds_bucket:rate) >= 0
      - record: model:farpoint_request_duration_seconds:p99
        expr: histogram_quantile(0.99, model_le:farpoint_request_duration_seconds_bucket:rate) >= 0

  - name: farpoint-inputs
    rules:
      - record: model:farpoint_false_alarm_rate:max
        expr: max by (model, version) (farpoint_false_alarm_rate > 0)
      - record: model:farpoint_calibration_rows:min
        expr: min by (model, version) (farpoint_calibration_rows > 0)
      - record: model:farpoint_scored_rows:increase
        expr: sum by (model, version) (increase(farpoint_ood_p_value_count[5m])) > 0

      # The window's m rows are judged by n calibration rows. Both are samples, so even without
      # drift they differ, on the scale of sqrt(1/n + 1/m).
      - record: model:farpoint_sampling_error:ratio
        expr: >
          sqrt(1 / model:farpoint_calibration_rows:min + 1 / model:farpoint_scored_rows:increase)

      - record: model:farpoint_ood_rows:ratio
        expr: >
          sum by (model, version) (increase(farpoint_ood_rows_total[5m]))
          / model:farpoint_scored_rows:increase
      # Twice the false-alarm rate plus three standard deviations. They are added to the square
      # root of the share, whose deviation is at most half the sampling error whatever the rate.
      - record: model:farpoint_ood_rows:limit
        expr: >
          clamp_max(
            (sqrt(2 * model:farpoint_false_alarm_rate:max)
              + 1.5 * model:farpoint_sampling_error:ratio) ^ 2, 1)

      - record: model_le:farpoint_ood_p_value_bucket:ratio
        expr: >
          sum by (model, version, le) (increase(farpoint_ood_p_value_bucket[5m]))
          / ignoring (le) group_left model:farpoint_scored_rows:increase
      # Uniform p-values have their quantile q at q. The widest gap is the Kolmogorov distance,
      # taken here at five points.
      - record: model_quantile:farpoint_ood_p_value:gap
        expr: histogram_quantile(0.1, model_le:farpoint_ood_p_value_bucket:ratio) - 0.1
        labels: {quantile: "0.1"}
      - record: model_quantile:farpoint_ood_p_value:gap
        expr: histogram_quantile(0.3, model_le:farpoint_ood_p_value_bucket:ratio) - 0.3
        labels: {quantile: "0.3"}
      - record: model_quantile:farpoint_ood_p_value:gap
        expr: histogram_quantile(0.5, model_le:farpoint_ood_p_value_bucket:ratio) - 0.5
        labels: {quantile: "0.5"}
      - record: model_quantile:farpoint_ood_p_value:gap
        expr: histogram_quantile(0.7, model_le:farpoint_ood_p_value_bucket:ratio) - 0.7
        labels: {quantile: "0.7"}
      - record: model_quantile:farpoint_ood_p_value:gap
        expr: histogram_quantile(0.9, model_le:farpoint_ood_p_value_bucket:ratio) - 0.9
        labels: {quantile: "0.9"}
      - record: model:farpoint_drift:distance
        expr: max by (model, version) (abs(model_quantile:farpoint_ood_p_value:gap))
      # An effect of 0.1, plus the distance that two samples of one source pass once in 1,000.
      - record: model:farpoint_drift:limit
        expr: clamp_max(0.1 + 1.95 * model:farpoint_sampling_error:ratio, 1)

      - record: model_le:farpoint_distributional_entropy_bucket:rate
        expr: >
          sum by (model, version, le) (rate(farpoint_distributional_entropy_bucket[5m]))
          and on (model, version) model:farpoint_rows:rate > 0
      - record: model:farpoint_distributional_entropy:p50
        expr: histogram_quantile(0.5, model_le:farpoint_distributional_entropy_bucket:rate)
      - record: model:farpoint_distributional_entropy:p95
        expr: histogram_quantile(0.95, model_le:farpoint_distributional_entropy_bucket:rate)

      - record: model_part:farpoint_variance_ratio:mean
        expr: >
          sum by (model, version, part) (rate(farpoint_variance_ratio_sum[5m]))
          / (sum by (model, version, part) (rate(farpoint_variance_ratio_count[5m])) > 0)

      - record: model_feature:farpoint_ood_features:ratio
        expr: >
          (sum by (model, version, feature) (rate(farpoint_ood_features_total[5m])) > 0)
          / ignoring (feature) group_left
          sum by (model, version) (rate(farpoint_ood_features_total[5m]))
