# What the alerts and both dashboards read, added up over the replicas of each model version.
# A share of no traffic is absent, not NaN: hence "> 0" in the divisors.
# A gauge is read by last_over_time, so that one failed scrape does not reset an alert's wait.
#
# The limits are those of `farpoint drift`, which docs/drift.md derives: a change is drift if it is
# large enough to matter, and too large for chance. n is the rows in the window, and m the rows that
# they are compared with. Rows that are not independent also get the room that their history shows.
# "b > a or a" is the larger of the two, or a if there is no b.
groups:
  - name: farpoint-service
    rules:
      - record: model:farpoint_replicas:count
        expr: count by (model, version, family, checksum) (farpoint_model_info)

      # rate() reads low until a new series fills its window. A mean of irate() is right at once.
      - record: model:farpoint_requests:irate
        expr: >
          sum by (model, version) (irate(farpoint_requests_total[5m]) and farpoint_requests_total)
      - record: model:farpoint_requests:rate
        expr: avg_over_time(model:farpoint_requests:irate[1m])
      - record: model:farpoint_rows:irate
        expr: sum by (model, version) (irate(farpoint_rows_total[5m]) and farpoint_rows_total)
      - record: model:farpoint_rows:rate
        expr: avg_over_time(model:farpoint_rows:irate[1m])

      # Clients ask for a model's description beside each failure, which must not halve their share.
      - record: model:farpoint_requests:increase
        expr: >
          sum by (model, version) (increase(farpoint_requests_total[5m]) unless increase(
            farpoint_requests_total{code="OK", method=~"GetModel|ListModels|ModelReady|.*Metadata"}[5m]))
      - record: model_code:farpoint_failed_requests:increase
        expr: >
          sum by (model, version, code) (increase(farpoint_requests_total{code!~"OK|CANCELLED"}[5m]))
      - record: model:farpoint_failed_requests:ratio
        expr: >
          (sum without (code) (model_code:farpoint_failed_requests:increase)
            or 0 * model:farpoint_requests:increase)
          / (model:farpoint_requests:increase > 0)

      - record: model:farpoint_rows:increase
        expr: sum by (model, version) (increase(farpoint_rows_total[5m]))
      - record: model:farpoint_row_errors:increase
        expr: sum by (model, version) (increase(farpoint_row_errors_total[5m]))
      - record: model:farpoint_row_errors:ratio
        expr: >
          model:farpoint_row_errors:increase
          / (model:farpoint_row_errors:increase + model:farpoint_rows:increase > 0)

      - record: model_le:farpoint_request_duration_seconds_bucket:rate
        expr: sum by (model, version, le) (rate(farpoint_request_duration_seconds_bucket[5m]))
      - record: model:farpoint_request_duration_seconds:p50
        expr: histogram_quantile(0.5, model_le:farpoint_request_duration_seconds_bucket:rate) >= 0
      - record: model:farpoint_request_duration_seconds:p99
        expr: histogram_quantile(0.99, model_le:farpoint_request_duration_seconds_bucket:rate) >= 0

  - name: farpoint-inputs
    rules:
      - record: model:farpoint_false_alarm_rate:max
        expr: max by (model, version) (last_over_time(farpoint_false_alarm_rate[5m]) > 0)
      - record: model:farpoint_calibration_rows:min
        expr: min by (model, version) (last_over_time(farpoint_calibration_rows[5m]) > 0)
      - record: model:farpoint_scored_rows:increase
        expr: sum by (model, version) (increase(farpoint_ood_p_value_count[5m])) > 0

      # A history is of a feature, of a target or else of the p-values. Its room is for the distance,
      # or with the label `bin` for the angle of that bin's share.
      - record: model_column:farpoint_history_rows:max
        expr: max by (model, version, feature, target) (last_over_time(farpoint_history_rows[5m]))
      - record: model_bin:farpoint_history_scale:max
        expr: max by (model, version, feature, target, bin) (last_over_time(farpoint_history_scale[5m]))
      - record: model_bin:farpoint_history_decay:max
        expr: max by (model, version, feature, target, bin) (last_over_time(farpoint_history_decay[5m]))
      - record: model_bin:farpoint_p_value_room:max
        expr: >
          model_bin:farpoint_history_scale:max / (
            (model_column:farpoint_history_rows:max < model:farpoint_scored_rows:increase
              or model:farpoint_scored_rows:increase)
            ^ ignoring (bin) group_right model_bin:farpoint_history_decay:max)
      # Over 1, the training rows are too few to show what is ordinary for so long a window.
      - record: model:farpoint_window_to_history:ratio
        expr: >
          sum by (model, version) (increase(farpoint_rows_total[5m]))
          / min by (model, version) (last_over_time(farpoint_longest_batch_rows[5m]))

      # The window and the calibration rows are both samples, so even without drift they differ, on
      # the scale of sqrt(1/n + 1/m).
      - record: model:farpoint_sampling_error:ratio
        expr: >
          sqrt(1 / model:farpoint_calibration_rows:min + 1 / model:farpoint_scored_rows:increase)

      - record: model:farpoint_ood_rows:ratio
        expr: >
          sum by (model, version) (increase(farpoint_ood_rows_total[5m]))
          / model:farpoint_scored_rows:increase
      # The share that chance passes once in 400, and at least a doubling and one point more.
      - record: model:farpoint_ood_rows:chance
        expr: >
          clamp_max(
            (sqrt(model:farpoint_false_alarm_rate:max) + sqrt(scalar(ln(vector(400))) *
              (0.5 / model:farpoint_scored_rows:increase + 1 / model:farpoint_calibration_rows:min))) ^ 2
            > model:farpoint_false_alarm_rate:max + clamp_min(model:farpoint_false_alarm_rate:max, 0.01)
            or model:farpoint_false_alarm_rate:max + clamp_min(model:farpoint_false_alarm_rate:max, 0.01)
              and model:farpoint_scored_rows:increase, 1)
      - record: model:farpoint_ood_rows:limit
        expr: >
          sin(clamp_max(asin(sqrt(model:farpoint_false_alarm_rate:max))
            + ignoring (bin) model_bin:farpoint_p_value_room:max{bin="(flagged)"}, pi() / 2)) ^ 2
          > model:farpoint_ood_rows:chance or model:farpoint_ood_rows:chance

      - record: model:farpoint_ood_rows:excess
        expr: model:farpoint_ood_rows:ratio / model:farpoint_ood_rows:limit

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
      # Low p-values are drift. High ones mean a narrower mix of rows, which the features' own rules
      # tell better, so they count only for a model that has no profile of its features.
      - record: model:farpoint_drift:distance
        expr: >
          max by (model, version) (abs(model_quantile:farpoint_ood_p_value:gap))
            unless on (model, version) last_over_time(farpoint_feature_profile_rows[5m])
          or max by (model, version) (clamp_min(-model_quantile:farpoint_ood_p_value:gap, 0))
      # The distance that chance passes once in 400, and at least 0.1.
      - record: model:farpoint_drift:chance
        expr: scalar(sqrt(ln(vector(2 * 400)) / 2)) * model:farpoint_sampling_error:ratio
      - record: model:farpoint_drift:limit
        expr: >
          clamp(model_bin:farpoint_p_value_room:max > model:farpoint_drift:chance
            or model:farpoint_drift:chance, 0.1, 1)

      - record: model_le:farpoint_distributional_entropy_bucket:rate
        expr: >
          sum by (model, version, le) (rate(farpoint_distributional_entropy_bucket[5m]))
          and on (model, version) model:farpoint_scored_rows:increase
          unless on (model, version) model:farpoint_checksums:count > 1
      - record: model:farpoint_distributional_entropy:p50
        expr: histogram_quantile(0.5, model_le:farpoint_distributional_entropy_bucket:rate) < +Inf
      - record: model:farpoint_distributional_entropy:p95
        expr: histogram_quantile(0.95, model_le:farpoint_distributional_entropy_bucket:rate) < +Inf

      - record: model_part:farpoint_variance_ratio:mean
        expr: >
          sum by (model, version, part) (rate(farpoint_variance_ratio_sum[5m]))
          / (sum by (model, version, part) (rate(farpoint_variance_ratio_count[5m])) > 0)

      - record: model_feature:farpoint_ood_features:ratio
        expr: >
          (sum by (model, version, feature) (rate(farpoint_ood_features_total[5m])) > 0)
          / ignoring (feature) group_left
          sum by (model, version) (rate(farpoint_ood_features_total[5m]))

  # A column is a feature, or the predictions of a target. It has the label of that name.
  - name: farpoint-columns
    rules:
      # Each model file has its own bins, so no column is judged while a window holds two files.
      - record: model:farpoint_checksums:count
        expr: >
          count by (model, version) (
            count by (model, version, checksum) (last_over_time(farpoint_model_info[5m])))
      - record: model_column:farpoint_profile_rows:min
        expr: >
          min by (model, version, feature, kind) (last_over_time(farpoint_feature_profile_rows[5m]))
          or min by (model, version, target, kind) (last_over_time(farpoint_prediction_profile_rows[5m]))
      - record: model_bin:farpoint_expected_share:max
        expr: >
          (max by (model, version, feature, bin) (last_over_time(farpoint_feature_expected_share[5m]))
          or max by (model, version, target, bin) (last_over_time(farpoint_prediction_expected_share[5m])))
          unless on (model, version) model:farpoint_checksums:count > 1
      - record: model_bin:farpoint_rows:increase
        expr: >
          (sum by (model, version, feature, bin) (increase(farpoint_feature_rows_total[5m]))
          or sum by (model, version, target, bin) (increase(farpoint_prediction_rows_total[5m])))
          unless on (model, version) model:farpoint_checksums:count > 1
      - record: model_column:farpoint_rows:increase
        expr: sum without (bin) (model_bin:farpoint_rows:increase) > 0
      - record: model_bin:farpoint_seen_share:ratio
        expr: >
          model_bin:farpoint_rows:increase
          / ignoring (bin) group_left model_column:farpoint_rows:increase
      - record: model_bin:farpoint_excess_share:ratio
        expr: model_bin:farpoint_seen_share:ratio - model_bin:farpoint_expected_share:max

      # Total variation for categories. For numbers, Kolmogorov's distance: the widest excess up to
      # any bin. There are at most twelve, and each one's label begins with its place.
      - record: model_column:farpoint_drift:distance
        expr: >
          clamp_max(
            sum without (bin) (clamp_min(model_bin:farpoint_excess_share:ratio, 0))
              and ignoring (kind) model_column:farpoint_profile_rows:min{kind="category"}
            or max without (last) (abs(
            label_replace(sum without (bin) (model_bin:farpoint_excess_share:ratio{bin=~"[0-0]: .*"}), "last", "0", "", "")
            or label_replace(sum without (bin) (model_bin:farpoint_excess_share:ratio{bin=~"[0-1]: .*"}), "last", "1", "", "")
            or label_replace(sum without (bin) (model_bin:farpoint_excess_share:ratio{bin=~"[0-2]: .*"}), "last", "2", "", "")
            or label_replace(sum without (bin) (model_bin:farpoint_excess_share:ratio{bin=~"[0-3]: .*"}), "last", "3", "", "")
            or label_replace(sum without (bin) (model_bin:farpoint_excess_share:ratio{bin=~"[0-4]: .*"}), "last", "4", "", "")
            or label_replace(sum without (bin) (model_bin:farpoint_excess_share:ratio{bin=~"[0-5]: .*"}), "last", "5", "", "")
            or label_replace(sum without (bin) (model_bin:farpoint_excess_share:ratio{bin=~"[0-6]: .*"}), "last", "6", "", "")
            or label_replace(sum without (bin) (model_bin:farpoint_excess_share:ratio{bin=~"[0-7]: .*"}), "last", "7", "", "")
            or label_replace(sum without (bin) (model_bin:farpoint_excess_share:ratio{bin=~"[0-8]: .*"}), "last", "8", "", "")
            or label_replace(sum without (bin) (model_bin:farpoint_excess_share:ratio{bin=~"[0-9]: .*"}), "last", "9", "", "")
            or label_replace(sum without (bin) (model_bin:farpoint_excess_share:ratio{bin=~"([0-9]|10): .*"}), "last", "10", "", "")
            or label_replace(sum without (bin) (model_bin:farpoint_excess_share:ratio{bin=~"[0-9]+: .*"}), "last", "11", "", ""))), 1)
      # Each of K columns has three tests, and together they may err once in 200.
      - record: model_column:farpoint_drift_odds:log
        expr: >
          0 * model_column:farpoint_rows:increase{feature!=""} + ignoring (feature) group_left
          ln(600 * count by (model, version) (model_column:farpoint_profile_rows:min{feature!=""}))
          or 0 * model_column:farpoint_rows:increase{target!=""} + ignoring (target) group_left
          ln(600 * count by (model, version) (model_column:farpoint_profile_rows:min{target!=""}))
      # Numbers can stray in 2 ways, and k categories in 2^k.
      - record: model_column:farpoint_drift_ways:log
        expr: >
          ln(2 ^ count without (bin) (model_bin:farpoint_expected_share:max > 0))
            and ignoring (kind) model_column:farpoint_profile_rows:min{kind="category"}
          or ln(2 * count without (kind) (model_column:farpoint_profile_rows:min))
      - record: model_column:farpoint_drift:chance
        expr: >
          sqrt(
            (1 / model_column:farpoint_rows:increase
              + ignoring (kind) 1 / model_column:farpoint_profile_rows:min) / 2
            * (model_column:farpoint_drift_odds:log + model_column:farpoint_drift_ways:log))
      - record: model_bin:farpoint_room:max
        expr: >
          model_bin:farpoint_history_scale:max / (
            (model_column:farpoint_history_rows:max < model_column:farpoint_rows:increase
              or model_column:farpoint_rows:increase)
            ^ ignoring (bin) group_right model_bin:farpoint_history_decay:max)
      - record: model_column:farpoint_drift:limit
        expr: >
          clamp(model_bin:farpoint_room:max > model_column:farpoint_drift:chance
            or model_column:farpoint_drift:chance, 0.1, 1)

      # New categories, and gaps where training had none, count from 1% of the rows.
      - record: model_bin:farpoint_new_values:expected
        expr: >
          model_bin:farpoint_expected_share:max{feature!="", bin="(new)"}
          or model_bin:farpoint_expected_share:max{feature!="", bin="(missing)"} == 0
      # Any other bin is a state, whose share must triple, or be 1% if it was 0. It may err a hundredth
      # as often. Models before format 3 have no states, and no history_rows.
      - record: model_bin:farpoint_state:expected
        expr: >
          model_bin:farpoint_expected_share:max{bin!="(new)", bin!="(new, ordinary)"}
          and ignoring (bin) model_column:farpoint_history_rows:max
          unless model_bin:farpoint_new_values:expected
      - record: model_bin:farpoint_share:least
        expr: >
          model_bin:farpoint_new_values:expected + clamp_min(model_bin:farpoint_new_values:expected, 0.01)
          or 3 * model_bin:farpoint_state:expected > 0
          or model_bin:farpoint_state:expected + 0.01
      - record: model_bin:farpoint_share:chance
        expr: >
          (sqrt(model_bin:farpoint_expected_share:max) + sqrt(
            ((0 * model_bin:farpoint_new_values:expected or ln(100 + 0 * model_bin:farpoint_state:expected))
              + ignoring (bin) group_left model_column:farpoint_drift_odds:log)
            * ignoring (bin) group_left () (0.5 / model_column:farpoint_rows:increase
              + ignoring (kind) 1 / model_column:farpoint_profile_rows:min))) ^ 2
      - record: model_bin:farpoint_share:limit
        expr: >
          clamp_max(max without (part) (
            label_replace(model_bin:farpoint_share:least, "part", "least", "", "")
            or label_replace(model_bin:farpoint_share:chance, "part", "chance", "", "")
            or sin(clamp_max(
              asin(sqrt(model_bin:farpoint_expected_share:max)) + model_bin:farpoint_room:max,
              pi() / 2)) ^ 2), 1)
          and model_bin:farpoint_share:chance

      # Changes as multiples of their limits. Over 1 is drift. A bin that may hold every row has none.
      - record: model_bin:farpoint_drift:ratio
        expr: model_bin:farpoint_seen_share:ratio / (model_bin:farpoint_share:limit < 1)
      - record: model_column:farpoint_mix:ratio
        expr: >
          max without (bin) (
            model_column:farpoint_drift:distance / model_column:farpoint_drift:limit
            or model_bin:farpoint_drift:ratio and model_bin:farpoint_state:expected)
      - record: model_feature:farpoint_stuck:ratio
        expr: >
          sum without (bin) (model_bin:farpoint_rows:increase{bin!="(missing)"})
          / max by (model, version, feature) (last_over_time(farpoint_feature_stuck_rows[5m]) > 0)
          and sum by (model, version, feature) (increase(farpoint_feature_changes_total[5m])) == 0
      # The largest of them is the `severity` that the command gives.
      - record: model_column:farpoint_drift:ratio
        expr: >
          max without (bin) (
            model_column:farpoint_mix:ratio
            or model_bin:farpoint_drift:ratio
            or label_replace(model_feature:farpoint_stuck:ratio, "bin", "(stuck)", "", ""))
      # For charts, where the limit must stay in view.
      - record: model_column:farpoint_drift:capped
        expr: clamp_max(model_column:farpoint_drift:ratio, 5)

      - record: model_feature:farpoint_missing_values:ratio
        expr: >
          sum by (model, version, feature) (rate(farpoint_missing_values_total[5m]))
          / ignoring (feature) group_left ()
          (sum by (model, version) (rate(farpoint_rows_total[5m])) > 0)

  # An error is the RMSE of a regression, or a classifier's share of wrong rows. Labels come in
  # batches, so their window is an hour.
  - name: farpoint-quality
    rules:
      - record: model_output:farpoint_predicted:mean
        expr: >
          sum by (model, version, output) (
            increase(farpoint_predicted_total{sign="+"}[5m])
            or -increase(farpoint_predicted_total{sign="-"}[5m]))
          / ignoring (output) group_left ()
          (sum by (model, version) (increase(farpoint_rows_total[5m])) > 0)
      # Of the rows that are being answered. It needs no labels.
      - record: model_target:farpoint_error:forecast
        expr: >
          sqrt(sum by (model, version, target) (increase(farpoint_expected_squared_error_total[5m]))
            / ignoring (target) group_left ()
            (sum by (model, version) (increase(farpoint_rows_total[5m])) > 0))
          or clamp_min(1 - sum by (model, version) (increase(farpoint_expected_correct_rows_total[5m]))
            / (sum by (model, version) (increase(farpoint_rows_total[5m])) > 0), 0)

      - record: model_target:farpoint_labelled_rows:increase
        expr: sum by (model, version, target) (increase(farpoint_labelled_rows_total[1h])) > 0
      - record: model_target:farpoint_error:real
        expr: >
          sqrt(sum by (model, version, target) (increase(farpoint_squared_error_total[1h]))
            / model_target:farpoint_labelled_rows:increase)
          or clamp_min(1 - sum by (model, version) (increase(farpoint_correct_rows_total[1h]))
            / model_target:farpoint_labelled_rows:increase, 0)
      # Of the same rows as the real error.
      - record: model_target:farpoint_error:expected
        expr: >
          sqrt(sum by (model, version, target) (increase(farpoint_labelled_expected_squared_error_total[1h]))
            / model_target:farpoint_labelled_rows:increase)
          or clamp_min(1 - sum by (model, version) (increase(farpoint_labelled_expected_correct_rows_total[1h]))
            / model_target:farpoint_labelled_rows:increase, 0)
      - record: model_target:farpoint_coverage:ratio
        expr: >
          sum by (model, version, target) (increase(farpoint_covered_rows_total[1h]))
          / model_target:farpoint_labelled_rows:increase

      # A quarter more than expected, and three standard errors. That of an RMSE is taken as
      # RMSE / sqrt(n), for a kurtosis of 5; that of a share p is below sqrt(p / n), with one row added.
      - record: model_target:farpoint_error:limit
        expr: >
          model_target:farpoint_error:expected
            * (1.25 + 3 / sqrt(model_target:farpoint_labelled_rows:increase))
            and model_target:farpoint_coverage:ratio
          or 1.25 * model_target:farpoint_error:expected + 3 * sqrt(
            (model_target:farpoint_error:expected + 1 / model_target:farpoint_labelled_rows:increase)
            / model_target:farpoint_labelled_rows:increase)
      # Three points below 95%, and three standard errors.
      - record: model_target:farpoint_coverage:limit
        expr: >
          clamp_min(0.92 - 3 * sqrt(0.95 * 0.05 / model_target:farpoint_labelled_rows:increase), 0)
          and model_target:farpoint_coverage:ratio
      # The alerts are for versions in use, and not for those that are only staged or kept.
      - record: model_target:farpoint_judged:info
        expr: >
          model_target:farpoint_labelled_rows:increase >= 100
          and on (model, version) (
            last_over_time(farpoint_model_default_timestamp_seconds[5m])
            or model:farpoint_rows:increase > 0)
