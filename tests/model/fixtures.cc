#include "tests/model/fixtures.h"

#include <gtest/gtest.h>

#include <bit>
#include <numeric>
#include <set>

#include "data/table/schema.h"
#include "farpoint/predictor.h"
#include "hwy/targets.h"

namespace farpoint::testing {

Matrix Gradient(const Tape& tape, const Parameter& parameter) {
  Matrix gradient = Matrix::Zero(parameter.raw.rows(), parameter.raw.cols());
  tape.AddGradient(parameter, gradient.data());
  return gradient;
}

double GradientError(const std::vector<Parameter*>& parameters,
                     const std::function<Var(Tape&)>& objective) {
  constexpr double kStep = 1e-5;
  constexpr Index kMostEntries = 24;
  const auto value_at = [&](double& entry, double offset) {
    const double kept = std::exchange(entry, entry + offset);
    Tape tape(Tape::Mode::kValues);
    const double value = objective(tape).scalar();
    entry = kept;
    return value;
  };
  Tape tape(Tape::Mode::kGradients);
  tape.Backpropagate(objective(tape));
  EXPECT_TRUE(tape.status().ok());
  Random random(1);
  double worst = 0;
  for (Parameter* parameter : parameters) {
    const Matrix gradient = Gradient(tape, *parameter);
    EXPECT_TRUE(gradient.allFinite());
    for (Index k = 0; k < std::min(kMostEntries, gradient.size()); ++k) {
      const size_t i = gradient.size() <= kMostEntries ? k : random.Below(gradient.size());
      double& entry = parameter->raw.data()[i];
      const double numeric = (value_at(entry, kStep) - value_at(entry, -kStep)) / (2 * kStep);
      EXPECT_TRUE(std::isfinite(numeric));
      worst = std::max(worst, std::abs(numeric - gradient.data()[i]) / (1 + std::abs(numeric)));
    }
  }
  return worst;
}

v1::Model Case::Trained(size_t rows, int inducing, int steps, bool plain) const {
  TrainJob job{data(rows, 0), options};
  job.options.inducing = inducing;
  job.options.steps = steps;
  job.options.batch = job.data.schema.has_image() ? 8 : 64;
  job.options.restarts = 0;
  job.options.plain = plain;
  return Train(std::move(job)).value().model;
}

Dataset Table(size_t rows, uint64_t seed, const std::function<std::vector<double>(Random&)>& draw) {
  Dataset data{{}, {}, {1}};
  Random random(seed, 77);
  for (size_t i = 0; i < rows; ++i) {
    const std::vector<double> row = draw(random);
    data.inputs.width = row.size() - 1;
    data.inputs.values.insert(data.inputs.values.end(), row.begin(), row.end() - 1);
    data.targets.values.push_back(row.back());
  }
  data.schema.set_task(v1::TASK_REGRESSION);
  data.schema.add_targets("y");
  for (size_t j = 1; j <= data.inputs.width; ++j)
    data.schema.add_features()->set_name(absl::StrCat("x", j));
  return data;
}

void MakeCategories(Dataset& data, int feature, int count) {
  for (int c = 0; c < count; ++c)
    data.schema.mutable_features(feature)->add_categories(absl::StrCat("c", c));
}

v1::Model QuickModel(const Dataset& data, TrainOptions options) {
  options.inducing = options.inducing.value_or(16);
  options.steps = options.steps.value_or(400);
  options.batch = 64;
  return Train({data, options}).value().model;
}

Predictions Ask(const v1::Model& model, const Dataset& data, const PredictOptions& options) {
  Dataset remapped = data;
  EXPECT_TRUE(RemapToSchema(model.schema(), remapped).ok());
  return Predictor::Create(model).value()->Predict(remapped.inputs, options).value();
}

Scores ScoreOn(const v1::Model& model, const Dataset& data) {
  return Score(data.schema, Ask(model, data), data.targets);
}

Dataset TwoTargetData(size_t rows, uint64_t seed) {
  Dataset data = RegressionData(rows, seed);
  data.schema.add_targets("z");
  Rows targets{2};
  for (size_t i = 0; i < rows; ++i) {
    targets.values.push_back(data.targets[i][0]);
    targets.values.push_back(1000 * (data.inputs[i][1] - 0.1 * data.targets[i][0]));
  }
  data.targets = targets;
  return data;
}

std::vector<Case> Cases() {
  return {
      {"svgp", RegressionData, {.family = "svgp"}},
      {"dgp", TwoTargetData, {.family = "dgp", .layers = 3, .width = 2}},
      {"ddgp", RegressionData, {.family = "ddgp"}},
      {"ddgp_zero_mean",
       TwoTargetData,
       {.family = "ddgp", .layers = 4, .mean_function = v1::MEAN_FUNCTION_ZERO}},
      {"ddgp_classes", ClassificationData, {.family = "ddgp", .width = 9}},
      {"mgp", RegressionData, {.family = "mgp", .bound = v1::BOUND_COLLAPSED}},
      {"dvmgp_collapsed",
       TwoTargetData,
       {.family = "dvmgp", .layers = 3, .bound = v1::BOUND_COLLAPSED}},
      {"dvmgp_zero_mean",
       RegressionData,
       {.family = "dvmgp", .mean_function = v1::MEAN_FUNCTION_ZERO, .bound = v1::BOUND_MINIBATCH}},
      {"dvmgp_classes", ClassificationData, {.family = "dvmgp"}},
      {"dcgp", ShapeImages, {.family = "dcgp", .layers = 1, .patch = 4}},
      {"distdcgp", ShapeImages, {.family = "distdcgp", .layers = 3, .width = 2, .patch = 2}},
  };
}

Standardised::Standardised(const v1::Model& model, const Dataset& data) {
  Indices rows(data.inputs.size());
  std::iota(rows.begin(), rows.end(), 0);
  const TrainingSet set(data, rows, model.scaling());
  x = set.Inputs(rows);
  y = set.Targets(rows);
}

std::vector<std::string> Bits(const v1::Schema& schema, const Predictions& predictions) {
  std::vector<std::string> rows(predictions.rows);
  for (const OutputColumn& column : ToColumns(schema, predictions)) {
    for (size_t i = 0; i < rows.size(); ++i) {
      rows[i] += column.texts.empty()
                     ? absl::StrCat(std::bit_cast<uint64_t>(column.numbers[i]), " ")
                     : column.texts[i];
    }
  }
  return rows;
}

void ForEachTarget(const std::function<void()>& check) {
  std::set<std::string> done;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    if (!done.insert(simd::TargetName()).second) continue;
    SCOPED_TRACE(simd::TargetName());
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_GE(done.size(), 2);
}

}  // namespace farpoint::testing
