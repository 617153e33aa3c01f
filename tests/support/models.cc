#include "tests/support/models.h"

#include <cmath>
#include <random>

#include "train/train.h"

namespace farpoint::testing {

Dataset RegressionData(size_t rows, uint64_t seed) {
  Dataset data{{}, {3}, {1}};
  data.schema.set_task(v1::TASK_REGRESSION);
  for (const char* name : {"x1", "x2", "x3"}) data.schema.add_features()->set_name(name);
  data.schema.mutable_features(2)->set_may_be_missing(true);
  data.schema.add_targets("y");
  std::mt19937_64 engine(seed);
  std::normal_distribution<double> normal;
  for (size_t i = 0; i < rows; ++i) {
    const double x1 = normal(engine), x2 = 0.8 * x1 + 0.6 * normal(engine);
    const double x3 = x2 - x1 + 0.3 * normal(engine);
    data.inputs.values.insert(data.inputs.values.end(), {x1, x2, x3});
    data.targets.values.push_back(10 + 3 * std::sin(x1) + x2 * x3 + 0.2 * normal(engine));
  }
  return data;
}

Dataset ClassificationData(size_t rows, uint64_t seed) {
  Dataset data = RegressionData(rows, seed);
  data.schema.set_task(v1::TASK_CLASSIFICATION);
  data.schema.set_targets(0, "label");
  for (const char* label : {"low", "middle", "high"}) data.schema.add_classes(label);
  v1::Feature& colour = *data.schema.mutable_features(2);
  colour.Clear();
  colour.set_name("colour");
  for (const char* category : {"red", "green", "blue"}) colour.add_categories(category);
  for (size_t i = 0; i < rows; ++i) {
    const std::span<double> row = data.inputs[i];
    row[2] = static_cast<double>(i % 3);
    const double level = row[0] + 0.5 * (row[2] - 1);
    data.targets[i][0] = (level > -0.5) + (level > 0.5);
  }
  return data;
}

Dataset ShapeImages(size_t rows, uint64_t seed) {
  constexpr int kSide = 10;
  Dataset data{{}, {kSide * kSide}, {1}};
  data.schema.set_task(v1::TASK_CLASSIFICATION);
  data.schema.add_targets("label");
  for (const char* label : {"across", "down"}) data.schema.add_classes(label);
  data.schema.mutable_image()->set_height(kSide);
  data.schema.mutable_image()->set_width(kSide);
  data.schema.mutable_image()->set_channels(1);
  std::mt19937_64 engine(seed);
  for (size_t i = 0; i < rows; ++i) {
    const size_t down = i % 2, line = 2 + engine() % (kSide - 4);
    for (size_t pixel = 0; pixel < data.inputs.width; ++pixel) {
      const bool on_line = (down ? pixel % kSide : pixel / kSide) == line;
      data.inputs.values.push_back(static_cast<double>(engine() % 40 + (on_line ? 200 : 0)));
    }
    data.targets.values.push_back(static_cast<double>(down));
  }
  return data;
}

v1::Model TinyModel(const Dataset& data, const std::string& family, uint64_t seed) {
  return Train({data, {.family = family, .inducing = 16, .steps = 150, .batch = 64, .seed = seed}})
      .value()
      .model;
}

}  // namespace farpoint::testing
