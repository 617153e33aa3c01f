#include "train/prepare/advice.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <numeric>
#include <set>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/option_name.h"
#include "data/table/text.h"
#include "model/calibration/calibrate.h"
#include "model/features/fit.h"

namespace farpoint {
namespace {

using Notes = std::vector<std::string>;

Eigen::ArrayXd Present(const Rows& table, size_t column, const Indices& rows) {
  Eigen::ArrayXd values(rows.size());
  Index count = 0;
  for (const size_t row : rows) {
    if (!std::isnan(table[row][column])) values[count++] = table[row][column];
  }
  return values.head(count);
}

bool IsConstant(const Eigen::ArrayXd& x) {
  return x.size() > 1 && x.maxCoeff() - x.minCoeff() <= kRounding * std::abs(x[0]);
}

// Rows of one group are alike, so it is the number of groups that makes a calibration sure.
void NoteFewGroups(const Dataset& data, const Indices& calibration, Notes& notes) {
  constexpr size_t kEnough = 20;
  if (data.metadata.groups.empty() || calibration.empty()) return;
  std::set<size_t> groups;
  for (const size_t row : calibration) groups.insert(data.metadata.groups[row]);
  if (groups.size() >= kEnough) return;
  notes.push_back(absl::StrCat("the calibration rows come from ", Count(groups.size(), "group"),
                               ", so on new groups the false-alarm rate and the intervals may be "
                               "far off; a larger " +
                                   OptionName("holdout") + " takes more"));
}

void NoteUntrainedClasses(const Dataset& data, const Indices& training, Notes& notes) {
  if (data.schema.classes().empty()) return;
  std::vector<bool> trained(data.schema.classes_size());
  for (const size_t row : training) trained[static_cast<size_t>(data.targets[row][0])] = true;
  for (int c = 0; c < data.schema.classes_size(); ++c) {
    if (trained[c]) continue;
    notes.push_back(
        absl::StrCat("no training row has the class ", Quote(data.schema.classes(c)),
                     ", so the model will never predict it; see " + OptionName("split")));
  }
}

// Whether the data begins or ends with the very table that `model` was trained on.
bool HasTableOf(const v1::Model& model, const Dataset& data) {
  const v1::Training& training = model.training();
  const double size = std::round(training.rows() / (1 - training.options().holdout()));
  if (!(size >= 1 && size <= data.inputs.size())) return false;
  Indices rows(static_cast<size_t>(size));
  return std::ranges::any_of(std::array{size_t{0}, data.inputs.size() - rows.size()},
                             [&](size_t first) {
                               std::iota(rows.begin(), rows.end(), first);
                               return DataHash(Subset(data, rows)) == training.data_hash();
                             });
}

}  // namespace

std::vector<std::string> Advise(const TrainJob& job, const Split& split) {
  const v1::Schema& schema = job.data.schema;

  const Indices rows = split.all();

  Notes notes;
  std::vector<std::string> constant;

  for (int j = 0; j < schema.features_size() && !schema.embedding(); ++j) {
    const v1::Feature& feature = schema.features(j);
    if (feature.kind() != v1::FEATURE_KIND_UNSPECIFIED ||
        feature.calendar() != v1::CALENDAR_UNSPECIFIED)
      continue;
    const Eigen::ArrayXd values = Present(job.data.inputs, j, rows);
    if (IsConstant(values)) {
      // Beside gaps, one value is a mark that tells something.
      if (values.size() == std::ssize(rows)) constant.push_back(feature.name());
    }
  }
  if (!constant.empty()) {
    notes.push_back(absl::StrCat("warning: every row has the same value in ", QuoteList(constant),
                                 "; a constant input teaches nothing, and a change in it is "
                                 "flagged; " +
                                     OptionName("ignore") + " leaves it out"));
  }
  for (int t = 0; schema.classes().empty() && t < schema.targets_size(); ++t) {
    const Eigen::ArrayXd values = Present(job.data.targets, t, rows);
    if (IsConstant(values)) {
      notes.push_back(absl::StrFormat(
          "warning: the target %s is constant, %g in every row, so there is nothing to learn; "
          "for the flag alone, leave out %s",
          Quote(schema.targets(t)), values[0], OptionName("target")));
    }
  }
  NoteUntrainedClasses(job.data,
                       schema.in_time_order() && !job.options.plain ? rows : split.training, notes);
  NoteFewGroups(job.data, split.calibration, notes);
  if (job.init && !HasTableOf(*job.init, job.data)) {
    notes.emplace_back(
        "warning: the flag is fitted to these rows alone, and forgets those that the " +
        OptionName("init") +
        " model "
        "knew; if older rows are still normal, use farpoint learn, or give their file too");
  }

  return notes;
}

}  // namespace farpoint
