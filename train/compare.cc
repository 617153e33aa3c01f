#include "train/compare.h"

#include <algorithm>
#include <chrono>

#include "data/table/folds.h"
#include "data/table/schema.h"
#include "farpoint/predictor.h"

namespace farpoint {
namespace {

using Clock = std::chrono::steady_clock;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

absl::StatusOr<std::vector<Indices>> MakeFolds(const Dataset& data, int folds,
                                               const TrainOptions& options) {
  std::vector<Indices> sets = Folds(data).Inseparable();
  if (std::ssize(sets) < folds) {
    return Invalid(folds, " folds need as many different rows or groups, and there are ",
                   sets.size());
  }
  if (options.split != v1::SPLIT_LAST && !Folds(data).in_time_order())
    Random(options.seed).Shuffle(sets);
  std::vector<Indices> dealt(folds);
  for (size_t s = 0; s < sets.size(); ++s) {
    std::ranges::copy(sets[s], std::back_inserter(dealt[s * folds / sets.size()]));
  }
  for (Indices& fold : dealt) std::ranges::sort(fold);
  return dealt;
}

absl::StatusOr<FoldResult> TestOnFold(const Dataset& data, const Indices& fold,
                                      const TrainOptions& options, const Callbacks& callbacks) {
  Indices rest;
  for (size_t i = 0; i < data.inputs.size(); ++i) {
    if (!std::ranges::binary_search(fold, i)) rest.push_back(i);
  }
  const Clock::time_point began = Clock::now();
  FARPOINT_ASSIGN_OR_RETURN(Trained trained, Train({Subset(data, rest), options}, callbacks));
  const double training_seconds = SecondsSince(began);

  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Create(std::move(trained.model)));
  Dataset test = Subset(data, fold);
  FARPOINT_RETURN_IF_ERROR(RemapToSchema(predictor->schema(), test));
  const Clock::time_point asked = Clock::now();
  FARPOINT_ASSIGN_OR_RETURN(const Predictions answers, predictor->Predict(test.inputs));
  const double seconds_per_row = SecondsSince(asked) / static_cast<double>(fold.size());
  return FoldResult{Score(test.schema, answers, test.targets), training_seconds, seconds_per_row};
}

}  // namespace farpoint
