// The one check of labels that are given to a model that exists.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/table/subset.h"
#include "farpoint/predictions.h"
#include "farpoint/rows.h"
#include "farpoint/status.h"
#include "farpoint/thread_pool.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

struct LabelCheck {
  // What the labels are for. Those that only judge a model may show that it no longer holds.
  enum class Use { kChangeModel, kJudgeModel };

  Indices left_out;  // Rows whose label is an outlier, or a sentinel such as -999.
  std::vector<std::string> notes;
};

// Checks the labels of `data`, whose inputs are not read, against the model's `answers`. They may
// have gaps, and `data.schema` may list new classes after the model's. The call fails, with the
// evidence, if they are in another unit, belong to other rows, or respell the classes. A change of
// level passes, and so does a new class.
absl::StatusOr<LabelCheck> CheckLabels(const v1::Model& model, const Dataset& data,
                                       const Predictions& answers, LabelCheck::Use use);

// For rows that a model is to be trained from or calibrated on: answers them, checks their labels,
// and makes gaps of those that are left out. The classes are the model's.
absl::Status CheckLabels(const v1::Model& model, Dataset& data, ThreadPool& pool,
                         const std::function<void(const std::string&)>& note);

}  // namespace farpoint
