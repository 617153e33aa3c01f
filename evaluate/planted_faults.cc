#include "evaluate/planted_faults.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "model/gp/random.h"

namespace farpoint {
namespace {

// An input's place in the older model's rows and in the newer's, or -1 if that lacks it.
struct SharedInput {
  std::string name;
  int older, newer;
};

struct EverydayFault {
  std::string name;
  // Changes a row of the older model, or of the newer.
  std::function<void(std::span<double> row, bool newer)> plant;
  int column = -1;  // The older model's number that it changes, if it is about one.
};

bool IsPlainNumber(const v1::Feature& feature) {
  return feature.categories().empty() && feature.kind() != v1::FEATURE_KIND_TIMESTAMP;
}

std::vector<EverydayFault> FaultsOfVectors(const v1::Schema& older, const v1::Schema& newer) {
  const auto fault = [&](const char* name, void (*change)(std::vector<double>&, bool image)) {
    return EverydayFault{name, [&older, &newer, change](std::span<double> row, bool is_newer) {
                           const v1::Schema& schema = is_newer ? newer : older;
                           Indices places = AllRows(row.size());
                           std::erase_if(places, [&](int j) {
                             return !schema.has_image() && !IsPlainNumber(schema.features(j));
                           });
                           std::vector<double> values(places.size());
                           for (size_t k = 0; k < places.size(); ++k) values[k] = row[places[k]];
                           change(values, schema.has_image());
                           for (size_t k = 0; k < places.size(); ++k) row[places[k]] = values[k];
                         }};
  };
  return {fault("inverted values",
                [](std::vector<double>& values, bool image) {
                  for (double& value : values) value = (image ? 255 : 0) - value;
                }),
          fault("values that are all 0",
                [](std::vector<double>& values, bool) { std::ranges::fill(values, 0); }),
          fault("scrambled values",
                [](std::vector<double>& values, bool) { Random(0).Shuffle(values); })};
}

// An input that only the older model has counts if the newer is a guard, which should watch it. A
// model that predicts cannot be misled by an input that it does not use.
std::vector<EverydayFault> FaultsOfColumns(const v1::Schema& older, const v1::Schema& newer) {
  constexpr int kMostColumns = 100;
  std::map<std::string, int> places;
  for (int j = 0; j < newer.features_size(); ++j) places[newer.features(j).name()] = j;
  std::vector<SharedInput> numbers, categories;
  const int columns = std::min(older.features_size(), kMostColumns);
  for (int k = 0; k < columns; ++k) {
    const int j = k * older.features_size() / columns;
    const v1::Feature& was = older.features(j);
    const int place = places.contains(was.name()) ? places[was.name()] : -1;
    if (place < 0 && !newer.targets().empty()) continue;
    const v1::Feature& is = place < 0 ? was : newer.features(place);
    if (IsPlainNumber(was) && IsPlainNumber(is)) numbers.push_back({was.name(), j, place});
    if (!was.categories().empty() && !was.open_categories() && !is.categories().empty()) {
      categories.push_back({was.name(), j, place});
    }
  }

  std::vector<EverydayFault> faults;
  const auto add = [&](const SharedInput& input, const char* what, double (*change)(double)) {
    faults.push_back({Quote(input.name) + what,
                      [input, change](std::span<double> row, bool is_newer) {
                        if (const int j = is_newer ? input.newer : input.older; j >= 0)
                          row[j] = change(row[j]);
                      },
                      input.older});
  };
  for (size_t k = 0; k < numbers.size(); ++k) {
    const SharedInput &input = numbers[k], &next = numbers[(k + 1) % numbers.size()];
    add(input, " × 100", [](double x) { return 100 * x; });
    add(input, " ÷ 100", [](double x) { return x / 100; });
    add(input, " negated", [](double x) { return -x; });
    add(input, " set to 0", [](double) { return 0.0; });
    if (input.newer < 0 || next.newer < 0) continue;
    faults.push_back({Quote(input.name) + " swapped with " + Quote(next.name),
                      [input, next](std::span<double> row, bool is_newer) {
                        std::swap(row[is_newer ? input.newer : input.older],
                                  row[is_newer ? next.newer : next.older]);
                      },
                      input.older});
  }
  for (const SharedInput& input : categories)
    add(input, " with an unseen category", [](double) { return kUnseen; });
  return faults;
}

// The values between which 98% of a column's lie.
std::pair<double, double> UsualRange(const Rows& inputs, int column) {
  std::vector<double> values;
  for (size_t row = 0; column >= 0 && row < inputs.size(); ++row) {
    if (!std::isnan(inputs[row][column])) values.push_back(inputs[row][column]);
  }
  if (values.empty()) return {kMissing, kMissing};
  std::ranges::sort(values);
  return {values[values.size() / 100], values[values.size() - 1 - values.size() / 100]};
}

// Plants one fault in `rows`, and adds what became of it to `result`.
absl::Status TryFault(const EverydayFault& fault, const TestRun& older, const TestRun& newer,
                      Indices rows, ThreadPool& pool, PlantedFaults& result) {
  const auto spoilt = [&](const TestRun& run, size_t row) {
    const std::span<const double> given = run.test.batch.inputs[row];
    std::vector<double> values(given.begin(), given.end());
    fault.plant(values, &run == &newer);
    return values;
  };
  std::erase_if(rows, [&](size_t row) {
    const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    return std::ranges::equal(spoilt(older, row), older.test.batch.inputs[row], same);
  });
  const auto answer = [&](const TestRun& run) {
    Rows all{run.test.batch.inputs.width};
    for (const size_t row : rows) Append({all.width, spoilt(run, row)}, all);
    return run.predictor->Predict(
        all, {.allow_missing = run.test.predictions.options.allow_missing}, &pool);
  };
  FARPOINT_ASSIGN_OR_RETURN(const Predictions was, answer(older));
  FARPOINT_ASSIGN_OR_RETURN(const Predictions is, answer(newer));

  // Another seed moves the threshold a little, so a fault is plainly ordinary only well beyond it.
  // A value that the given rows themselves often have is no fault to be blind to.
  constexpr double kPlainly = 5, kLeastRows = 20, kBlindShare = 0.75;
  const double plain = kPlainly * std::max(is.options.false_alarm_rate.value_or(0), 0.01);
  const auto [low, high] = UsualRange(older.test.batch.inputs, fault.column);
  double unusual = 0, overlooked = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    ++result.planted[rows[i]];
    result.older[rows[i]] += was.is_ood[i] == 1;
    result.newer[rows[i]] += is.is_ood[i] == 1;
    const double value = fault.column < 0 ? kMissing : spoilt(older, rows[i])[fault.column];
    if (value >= low && value <= high) continue;
    ++unusual;
    overlooked += was.is_ood[i] == 1 && is.ood_p_value[i] > plain;
  }
  if (unusual >= kLeastRows && overlooked >= kBlindShare * unusual)
    result.blind_spots.push_back(fault.name);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<PlantedFaults> PlantFaults(const TestRun& older, const TestRun& newer, Indices rows,
                                          ThreadPool& pool) {
  constexpr size_t kAllRows = 10'000, kLeastRows = 40, kMostRows = 200;
  const v1::Schema &was = older.predictor->schema(), &is = newer.predictor->schema();
  const std::vector<EverydayFault> faults =
      was.has_image() || was.embedding() ? FaultsOfVectors(was, is) : FaultsOfColumns(was, is);
  std::erase_if(rows, [&](size_t row) {
    return older.test.predictions.is_ood[row] == 1 || newer.test.predictions.is_ood[row] == 1;
  });
  const std::vector<double> none(older.test.predictions.rows);
  PlantedFaults result{none, none, none};
  Random(0).Shuffle(rows);
  size_t next = 0;
  for (const EverydayFault& fault : faults) {
    Indices some(
        std::min(rows.size(), std::clamp(kAllRows / faults.size(), kLeastRows, kMostRows)));
    for (size_t& row : some) row = rows[next++ % rows.size()];
    FARPOINT_RETURN_IF_ERROR(TryFault(fault, older, newer, std::move(some), pool, result));
  }
  return result;
}

}  // namespace farpoint
