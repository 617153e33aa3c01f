// From rows as they are read to verdicts: what `drift` and `report` share.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "evaluate/evaluation.h"
#include "model/drift/batch_tally.h"
#include "model/drift/grouping.h"

namespace farpoint {

// The columns that ReadOptions must keep: each feature with categories, then that of `grouping`.
std::vector<std::string> KeptForDrift(const v1::Schema& schema, const Grouping& grouping);

// A row's cell for each feature with categories, and nothing for the others, from those columns.
void CategoryTexts(const v1::Schema& schema, const Batch& batch, size_t row,
                   std::vector<std::string_view>& texts);

// A row's cell in the last of the kept columns.
std::string_view LastKept(const Batch& batch, size_t row);

// Gives each row of a stream its group, by the last of the kept columns. Rows whose time cannot be
// read make a group of their own, unless they are the most.
class RowGroups {
 public:
  explicit RowGroups(Grouping grouping) : grouping_(std::move(grouping)) {}

  absl::StatusOr<std::vector<GroupKey>> Next(const Batch& batch);
  const std::string& column() const { return grouping_.column(); }

 private:
  const Grouping grouping_;
  size_t rows_ = 0, unreadable_ = 0;
  absl::Status first_fault_;
};

// The rows of each group of a whole file.
absl::StatusOr<std::map<GroupKey, Indices>> GroupRows(const Grouping& grouping,
                                                      const Answered& file);

class DriftCheck {
 public:
  // `predictor` must outlive it. The `ignored` features are not tested, nor one that groups the
  // rows, as it differs by design. The flag sees every feature, so ignoring one leaves it out too.
  DriftCheck(const Predictor& predictor, Grouping grouping, const Indices& ignored = {});
  DriftCheck(const DriftCheck&) = delete;  // The tallies point into the baseline.

  // Takes the next rows, or a group's summary. Fails if the groups outgrow a fixed amount of
  // memory.
  absl::Status Add(const Batch& batch, const Predictions& answers);
  absl::Status Merge(const v1::BatchSummary& part);

  const std::map<GroupKey, BatchTally>& groups() const { return groups_; }

  // For one of the groups.
  Verdict Judge(const BatchTally& tally, double min_distance = kDefaultMinDistance) const;

 private:
  absl::StatusOr<BatchTally*> TallyOf(const GroupKey& key);

  const Predictor& predictor_;
  RowGroups row_groups_;
  Baseline baseline_;
  std::map<GroupKey, BatchTally> groups_;
  size_t bytes_ = 0;
};

// The verdict's grounds in a few words, as in "2 of 19 columns changed".
std::string Grounds(const Verdict& verdict);

// What this model's verdicts cannot see, and how to mend that. Empty if nothing.
std::string Shortcoming(const v1::Model& model);

// What to say of a verdict without `enough_history`.
std::string TooLittleHistory(const v1::Model& model);

Json VerdictJson(const Verdict& verdict);

}  // namespace farpoint
