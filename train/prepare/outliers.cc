#include "train/prepare/outliers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/option_name.h"
#include "data/table/column_kind.h"
#include "data/table/text.h"
#include "model/gp/cholesky.h"
#include "model/gp/geometry.h"

namespace farpoint {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Fewer values show no tail; more than the second add only time.
constexpr size_t kLeastValues = 20, kSampleRows = 20'000;
// A power-law tail passes its limit in one table of this many.
constexpr double kRarity = 100;
// A value stands apart if it is this many times as far out as the next.
constexpr double kApart = 3;

// A numeric input or target.
struct Column {
  Rows* table;
  size_t index;
  std::string name;
  v1::Feature* feature;  // Null for a target.

  double& operator[](size_t row) const { return (*table)[row][index]; }
};

// Why a row is an outlier.
struct Cause {
  const Column* column;  // Null if it is the row as a whole.
  double excess;         // Its distance over the limit; infinite for a sentinel.
};
using Causes = std::map<size_t, Cause>;

std::vector<Column> NumericColumns(Dataset& data) {
  std::vector<Column> columns;
  for (int j = 0; j < data.schema.features_size(); ++j) {
    v1::Feature& feature = *data.schema.mutable_features(j);
    if (ColumnKindOf(feature) != ColumnKind::kNumber || feature.exposure()) continue;
    columns.push_back({&data.inputs, static_cast<size_t>(j), feature.name(), &feature});
  }
  for (int t = 0; data.schema.classes().empty() && t < data.schema.targets_size(); ++t) {
    columns.push_back({&data.targets, static_cast<size_t>(t), data.schema.targets(t), nullptr});
  }
  return columns;
}

// Evenly spaced rows, less the outliers.
Indices SampleRows(size_t rows, const Causes& outliers) {
  const size_t count = std::min(rows, kSampleRows);
  Indices sample;
  for (size_t i = 0; i < count; ++i) {
    if (!outliers.contains(i * rows / count)) sample.push_back(i * rows / count);
  }
  return sample;
}

std::vector<double> Present(const Column& column, const Indices& rows) {
  std::vector<double> values;
  for (const size_t row : rows) {
    if (!std::isnan(column[row])) values.push_back(column[row]);
  }
  return values;
}

double Median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

// How far a column's values lie from their median.
struct Spread {
  // `values` are a sample of a table of `rows` rows.
  Spread(const std::vector<double>& values, size_t rows) : median(Median(values)) {
    for (const double value : values) {
      if (value != median) distances.push_back(Distance(value));
    }
    if (distances.size() < kLeastValues) return;
    std::ranges::sort(distances, std::greater());
    // Under a power law the k-th largest distance falls as k^-ξ. ξ comes from the ranks at 2% and
    // 10%, which outliers do not reach, and is at least a Gaussian's there.
    const size_t near = std::max<size_t>(3, distances.size() / 50);
    const size_t far = std::min(5 * near, distances.size() / 2);
    const double xi = std::log(distances[near] / distances[far]) / std::log(1.0 * far / near);
    const double beyond = near * std::max(1.0, 1.0 * rows / kSampleRows);
    limit = distances[near] * std::pow(kRarity * beyond, std::max(xi, 0.2));
  }

  double Distance(double value) const { return std::abs(value - median); }

  double median;
  std::vector<double> distances;  // Those above 0. Descending, if there is a limit.
  double limit = kInfinity;
};

// Such as -999, 9999.9, 65535 and 1e30.
bool LooksLikeACode(double value) {
  constexpr std::array kOthers = {127.0,   255.0,   999.25,       32767.0,      32768.0,
                                  65535.0, 65536.0, 2147483647.0, 2147483648.0, 4294967295.0};
  const double size = std::abs(value);
  if (!(size >= 99)) return false;
  if (size >= 1e20 || std::ranges::count(kOthers, size) > 0) return true;
  const double nines = std::floor(size), shortfall = nines + 1 - size;
  return nines + 1 == std::pow(10, std::round(std::log10(nines))) &&
         std::abs(std::remainder(std::log10(shortfall), 1)) < 1e-4;
}

// The numbers that stand for "no reading", with their counts: codes that stand apart from all the
// readings, and a lone negative code or round number, such as -200, in a column of amounts.
std::map<double, size_t> FindSentinels(const Column& column) {
  const size_t rows = column.table->size();
  std::map<double, size_t> candidates;
  std::set<double> negatives;  // Two are enough to tell.
  for (size_t i = 0; i < rows; ++i) {
    if (LooksLikeACode(column[i])) {
      ++candidates[column[i]];
    } else if (column[i] < 0 && negatives.size() < 2) {
      negatives.insert(column[i]);
    }
  }
  if (negatives.size() == 1 && std::fmod(*negatives.begin(), 100) == 0) {
    const double lone = *negatives.begin();
    for (size_t i = 0; i < rows; ++i) candidates[lone] += column[i] == lone;
    negatives.clear();
  }
  // Many different ones are just large readings.
  if (candidates.empty() || candidates.size() > kLeastValues) return {};

  std::vector<double> readings = Present(column, SampleRows(rows, {}));
  std::erase_if(readings, [&](double value) { return candidates.contains(value); });
  if (readings.size() < kLeastValues) return {};
  const Spread spread(readings, rows);
  double reach = 0;
  for (size_t i = 0; i < rows; ++i) {
    const double distance = spread.Distance(column[i]);
    if (distance > reach && distance <= spread.limit && !candidates.contains(column[i])) {
      reach = distance;
    }
  }
  // Among a few prices, 999 is one more.
  const bool varied = std::set(readings.begin(), readings.end()).size() >= kLeastValues;
  const bool small = spread.median + reach <= kLeastValues && reach > 0;
  std::erase_if(candidates, [&](const auto& candidate) {
    const bool apart = spread.Distance(candidate.first) > kApart * reach;
    if (candidate.first < 0) return !(reach > 0 && (apart || negatives.empty()));
    return !(apart && (varied || small));
  });
  return candidates;
}

// An input's frequent sentinels become gaps. Rare ones, and a target's, make their rows outliers.
void HandleSentinels(const Column& column, Causes& outliers, std::vector<std::string>& notes) {
  const size_t rows = column.table->size();
  const std::map<double, size_t> sentinels = FindSentinels(column);
  const auto is_gap = [&](size_t count) {
    return column.feature != nullptr && count >= std::max<size_t>(3, rows / 500);
  };
  for (const auto& [value, count] : sentinels) {
    if (!is_gap(count)) continue;
    column.feature->add_stand_ins(value);
    column.feature->set_may_be_missing(true);
    notes.push_back(absl::StrFormat(
        "column %s holds %.10g in %s, which is taken to mean no reading, now and in prediction; "
        "%s takes it as a number",
        Quote(column.name), value, Count(count, "row"), OptionName("keep_wild")));
  }
  for (size_t i = 0; !sentinels.empty() && i < rows; ++i) {
    const auto found = std::isnan(column[i]) ? sentinels.end() : sentinels.find(column[i]);
    if (found == sentinels.end()) continue;
    if (is_gap(found->second)) {
      column[i] = kMissing;
    } else {
      outliers[i] = {&column, kInfinity};
    }
  }
}

// The large losses of a target are what its model is for, so there the outliers must also stand
// apart from the others.
void FindOutlyingCells(const Column& column, const Indices& sample, Causes& outliers) {
  const Spread spread(Present(column, sample), column.table->size());
  std::vector<std::pair<double, size_t>> outer;  // Distances and rows, then in ascending order.
  double previous = 0;
  for (size_t i = 0; i < column.table->size(); ++i) {
    const double distance = spread.Distance(column[i]);
    if (distance > spread.limit) outer.emplace_back(distance, i);
    if (distance <= spread.limit) previous = std::max(previous, distance);
  }
  std::ranges::sort(outer);
  bool apart = column.feature != nullptr;
  for (const auto& [distance, row] : outer) {
    apart = apart || distance > kApart * std::exchange(previous, distance);
    if (!apart) continue;
    Cause& cause = outliers[row];
    if (distance / spread.limit > cause.excess) cause = {&column, distance / spread.limit};
  }
}

// A fault that makes outlying cells also has milder forms, in which each value is possible but they
// do not go together. So as many rows again may go, if their Mahalanobis distance is five times the
// median. A clean table loses none, however long its tails.
void FindJointOutliers(const std::vector<Column>& columns, size_t rows, Causes& outliers) {
  constexpr double kFar = 5, kRidge = 1e-3;
  constexpr size_t kMostColumns = 256, kRowsPerColumn = 5;
  const Indices sample = SampleRows(rows, outliers);
  const size_t most = std::ranges::count_if(outliers, [](const auto& entry) {
    return entry.second.column->feature != nullptr && entry.second.excess < kInfinity;
  });
  if (most == 0 || columns.size() > kMostColumns) return;

  // The inputs with many values and no gaps, with their long tails drawn in.
  Matrix x(sample.size(), 0);
  for (const Column& column : columns) {
    const std::vector<double> values = Present(column, sample);
    if (column.feature == nullptr || values.size() < sample.size() ||
        std::set(values.begin(), values.end()).size() < kLeastValues) {
      continue;
    }
    const Spread spread(values, rows);
    const double scale = spread.distances[spread.distances.size() / 10];
    x.conservativeResize(Eigen::NoChange, x.cols() + 1);
    for (Index i = 0; i < x.rows(); ++i) {
      x(i, x.cols() - 1) = std::asinh((values[i] - spread.median) / scale);
    }
  }
  if (x.cols() < 2 || sample.size() < kRowsPerColumn * x.cols()) return;
  x = Centred(x);
  const absl::StatusOr<Matrix> inverse = InverseCholesky(Gram(x), kRidge);
  if (!inverse.ok()) return;
  // With the leverage h, h / (1 - h) is the squared distance from all the other rows.
  const Eigen::ArrayXd h = Product(ViewOf(x), Transposed(*inverse)).rowwise().squaredNorm();
  const Eigen::ArrayXd squares = h / (1 - h);
  const double limit = kFar * kFar * Median({squares.begin(), squares.end()});
  std::vector<std::pair<double, size_t>> far;
  for (Index i = 0; i < x.rows(); ++i) {
    if (squares[i] > limit) far.emplace_back(squares[i], sample[i]);
  }
  std::ranges::sort(far, std::greater());
  far.resize(std::min(far.size(), most));
  for (const auto& entry : far) outliers[entry.second] = {nullptr, 1};
}

// Spares the rows of each kind, in that column, that is often outlying: fraud, or amounts in yen. A
// class is never emptied.
void SpareKinds(const Rows& table, size_t column, size_t kinds, bool classes, Causes& outliers) {
  if (kinds == 0 || outliers.empty()) return;
  std::vector<size_t> all(kinds + 1), among_outliers(kinds + 1);  // The last is for gaps.
  const auto kind = [&](size_t row) {
    return table[row][column] >= 0 ? static_cast<size_t>(table[row][column]) : kinds;
  };
  for (size_t i = 0; i < table.size(); ++i) ++all[kind(i)];
  for (const auto& entry : outliers) ++among_outliers[kind(entry.first)];
  std::erase_if(outliers, [&](const auto& entry) {
    const size_t k = kind(entry.first);
    if (classes && among_outliers[k] == all[k]) return true;
    return entry.second.excess < kInfinity && among_outliers[k] >= 3 &&
           4 * among_outliers[k] >= all[k];
  });
}

// The rows, wildest first.
Indices Ranked(const Causes& outliers) {
  Indices rows;
  rows.reserve(outliers.size());
  for (const auto& entry : outliers) rows.push_back(entry.first);
  std::ranges::stable_sort(rows, std::greater(),
                           [&](size_t row) { return outliers.at(row).excess; });
  return rows;
}

// A single file's name would only be noise in a list.
std::string ShortPlace(const RowOrigins& origins, size_t row) {
  if (origins.rows.empty()) return absl::StrCat("row ", row + 1);
  if (origins.sources.size() > 1 || !origins.sources[0].has_lines) return origins.Place(row);
  return absl::StrCat("line ", origins.rows[row].line);
}

std::string Report(const RowOrigins& origins, const Causes& outliers) {
  constexpr size_t kWithCause = 3, kListed = 20;
  const Indices rows = Ranked(outliers);
  std::vector<std::string> places;
  for (size_t i = 0; i < std::min(rows.size(), kListed); ++i) {
    places.push_back(ShortPlace(origins, rows[i]));
    const Column* column = outliers.at(rows[i]).column;
    if (i >= kWithCause || column == nullptr) continue;
    absl::StrAppendFormat(&places.back(), " (%s is %.10g)", Quote(column->name),
                          (*column)[rows[i]]);
  }
  if (rows.size() > kListed) places.push_back(absl::StrCat("and ", rows.size() - kListed, " more"));
  return absl::StrCat(
      "left out ", Count(rows.size(), "wild row"),
      ", which " + OptionName("keep_wild") + " keeps: ", absl::StrJoin(places, "; "));
}

// `columns` are those of `data`.
Causes FindOutliers(const Dataset& data, const std::vector<Column>& columns,
                    std::vector<std::string>& notes) {
  constexpr int kPasses = 4;
  if (data.schema.has_image() || data.schema.embedding()) return {};
  const size_t rows = data.inputs.size();
  Causes outliers;
  for (const Column& column : columns) HandleSentinels(column, outliers, notes);
  const size_t coded = outliers.size();

  // The wildest rows lengthen the tails, and so hide the next.
  for (int pass = 0; pass < kPasses; ++pass) {
    const size_t before = outliers.size();
    const Indices sample = SampleRows(rows, outliers);
    for (const Column& column : columns) FindOutlyingCells(column, sample, outliers);
    if (outliers.size() == before) break;
  }
  FindJointOutliers(columns, rows, outliers);
  SpareKinds(data.targets, 0, data.schema.classes_size(), true, outliers);
  for (int j = 0; j < data.schema.features_size(); ++j) {
    SpareKinds(data.inputs, j, data.schema.features(j).categories_size(), false, outliers);
  }
  // Past a tenth of the table, they are no longer exceptions.
  const Indices ranked = Ranked(outliers);
  for (size_t i = coded + rows / 10; i < ranked.size(); ++i) outliers.erase(ranked[i]);

  return outliers;
}

}  // namespace

std::vector<std::string> WarnOfOutliers(Dataset data) {
  const std::vector<Column> columns = NumericColumns(data);
  std::vector<std::string> unused, notes;
  std::map<const Column*, double> examples;
  for (const auto& [row, cause] : FindOutliers(data, columns, unused)) {
    if (cause.column != nullptr) examples.emplace(cause.column, (*cause.column)[row]);
  }
  for (const Column& column : columns) {
    if (column.feature != nullptr && !column.feature->stand_ins().empty())
      examples[&column] = column.feature->stand_ins(0);
  }
  notes.reserve(examples.size());
  for (const auto& [column, value] : examples) {
    notes.push_back(
        absl::StrFormat("column %s holds %g, far from its other values, which will blunt the model "
                        "and the flag; mend such values, or name them with %s",
                        Quote(column->name), value, OptionName("na_values")));
  }
  return notes;
}

std::vector<std::string> RemoveOutliers(Dataset& data, const RowOrigins& origins, Split& split) {
  const std::vector<Column> columns = NumericColumns(data);
  std::vector<std::string> notes;
  const Causes outliers = FindOutliers(data, columns, notes);
  const auto is_outlier = [&](size_t row) { return outliers.contains(row); };
  if (outliers.empty() || std::ranges::all_of(split.training, is_outlier)) return notes;
  for (Indices* part : {&split.training, &split.validation, &split.calibration}) {
    std::erase_if(*part, is_outlier);
  }
  notes.push_back(Report(origins, outliers));
  return notes;
}

}  // namespace farpoint
