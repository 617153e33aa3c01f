// Times a model in process, and prints one JSON object of medians in seconds.
//
//   speed MODEL TRAINING_DATA [avx2]
//   speed search    a query of 4,096 Gaussian points in 512 dimensions, by PointSet and in full

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bench/fma_peak.h"
#include "data/read/dataset_reader.h"
#include "farpoint/predictor.h"
#include "hwy/targets.h"
#include "model/gp/random.h"
#include "model/simd/point_set.h"
#include "train/train.h"

namespace farpoint {
namespace {

using Clock = std::chrono::steady_clock;

double Lap(Clock::time_point& since) {
  const Clock::time_point now = Clock::now();
  return std::chrono::duration<double>(now - std::exchange(since, now)).count();
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double MedianSeconds(const std::function<void()>& call) {
  std::vector<double> laps;
  Clock::time_point since = Clock::now();
  for (double total = 0; total < 0.5 || laps.size() < 5; total += laps.back()) {
    call();
    laps.push_back(Lap(since));
  }
  return Median(laps);
}

double StepSeconds(const v1::Model& model, const Dataset& data, int threads) {
  const v1::TrainingOptions& stored = model.training().options();
  TrainJob job{data, {.bound = stored.bound(), .steps = 60, .batch = stored.batch()}, {}, model};
  job.options.threads = threads;
  std::vector<double> laps;
  Clock::time_point since = Clock::now();
  const Callbacks callbacks{.progress = [&](const Progress&) {
    laps.push_back(Lap(since));
    return true;
  }};
  Train(std::move(job), callbacks).value();
  return Median(laps);
}

// The full search takes 256 points at a time, whose distances stay in cache.
void TimeSearches() {
  constexpr size_t kQueries = 24, kBlock = 256, kWanted = simd::Smallest<float>::kCapacity;
  Random random(0);
  const MatrixOf<float> points = random.Normal(4096, 512).cast<float>();
  const MatrixOf<float> queries = random.Normal(kQueries, points.cols()).cast<float>();
  const simd::PointSet set(ViewOf(points));
  std::array<simd::Neighbour, kQueries * kWanted> nearest;
  const double own = MedianSeconds([&] {
    set.Nearest(ViewOf(queries), {nearest.data(), kQueries, kWanted});
  });
  std::vector<simd::Packed<float>> blocks;
  for (size_t first = 0; first < set.size(); first += kBlock) {
    blocks.emplace_back(ViewOf(points).Rows(first, kBlock).Transposed());
  }
  MatrixOf<float> distances(kQueries, kBlock);
  const double full = MedianSeconds([&] {
    std::array<simd::Smallest<float>, kQueries> least;
    for (const simd::Packed<float>& block : blocks) {
      simd::Kernels<float>::SquaredDistances(ViewOf(queries), block, Into(distances));
      for (size_t i = 0; i < kQueries; ++i) {
        simd::Kernels<float>::Select(RowOf(ViewOf(distances), i), least[i]);
      }
    }
  });
  std::cout << absl::StrFormat(R"({"own": %g, "full": %g})", own / kQueries, full / kQueries);
}

absl::Status Run(const std::string& model_path, const std::string& data_path) {
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Load(model_path));
  FARPOINT_ASSIGN_OR_RETURN(const Dataset data, ReadDataset(data_path, predictor->schema()));
  const v1::Model& model = predictor->model();
  Indices some(std::min<size_t>(data.inputs.size(), model.schema().has_image() ? 64 : 2048));
  std::iota(some.begin(), some.end(), 0);
  const Rows one = Subset(data, {0}).inputs, bulk = Subset(data, some).inputs;
  const auto row_seconds = [&](const Rows& rows, ThreadPool* pool) {
    return MedianSeconds([&] { predictor->Predict(rows, {}, pool).value(); }) / rows.size();
  };

  ThreadPool two(2);
  std::vector<std::pair<std::string, double>> figures = {
      {"fma_peak_flops", FmaPeak()},
      {"bulk_row", row_seconds(bulk, nullptr)},
      {"bulk_row_two_threads", row_seconds(bulk, &two)},
      {"one_row", row_seconds(one, nullptr)}};
  if (data.targets.size() > 0 && !model.schema().has_image()) {
    figures.emplace_back("one_row_with_why",
                         MedianSeconds([&] { predictor->Predict(one, {.why = 3}).value(); }));
  }
  if (data.targets.size() > 0) {
    figures.emplace_back("train_step", StepSeconds(model, data, 1));
    figures.emplace_back("train_step_two_threads", StepSeconds(model, data, 2));
  }
  std::cout << R"({"target": ")" << simd::TargetName() << '"';
  for (const auto& [name, value] : figures) {
    std::cout << absl::StrFormat(R"(, "%s": %g)", name, value);
  }
  std::cout << "}\n";
  return absl::OkStatus();
}

}  // namespace
}  // namespace farpoint

int main(int argc, char** argv) {
  if (argc == 2 && std::string(argv[1]) == "search") {
    farpoint::TimeSearches();
    return 0;
  }
  if (argc < 3) {
    std::cerr << "usage: speed MODEL TRAINING_DATA [avx2]\n";
    return 2;
  }
  if (argc > 3) hwy::DisableTargets(HWY_AVX2 - 1);  // Better targets have lower bits.
  farpoint::TuneAllocatorForTraining();
  const absl::Status status = farpoint::Run(argv[1], argv[2]);
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
