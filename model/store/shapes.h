// Sizes that follow from a stored model.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "farpoint/predictions.h"
#include "farpoint/rows.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

inline int64_t ValueCount(const v1::ImageShape& image) {
  return int64_t{image.height()} * image.width() * image.channels();
}

// D: what the features, or an image's values, are encoded as.
inline int64_t InputCount(const v1::Model& model) { return model.scaling().input_centre_size(); }

// The targets that are numbers, and not classes.
inline int NumericTargets(const v1::Schema& schema) {
  return schema.classes().empty() ? schema.targets_size() : 0;
}

// Those of them that have no log link, and so may have a transform, a level and a forecast.
inline int GaussianTargets(const v1::Schema& schema) {
  return HasLogLink(schema) ? 0 : NumericTargets(schema);
}

// Outputs of the last layer: one for each numeric target or class.
inline int OutputCount(const v1::Schema& schema) {
  return NumericTargets(schema) + schema.classes_size();
}

// Of a mistake or a review. Sums of such costs stay finite.
inline constexpr double kMostCost = 1e15;
inline bool IsCost(double cost) { return cost >= 0 && cost <= kMostCost; }

// About how many numbers a row's answer holds.
inline size_t AnswerWidth(const v1::Schema& schema) {
  constexpr size_t kColumnsOfATarget = 8;
  return schema.classes_size() + kColumnsOfATarget * schema.targets_size();
}

// Wide rows go in smaller batches, so that memory is bounded whatever the model.
inline size_t BatchRows(const v1::Schema& schema, const PredictOptions& options, size_t most) {
  const size_t asked = 2 * options.similar +
                       schema.targets_size() * (options.quantiles.size() + options.above.size());
  return std::clamp<size_t>((1 << 19) / (RowWidth(schema) + AnswerWidth(schema) + asked), 1, most);
}

// The image with one pixel for each of the stage's patches.
inline v1::ImageShape PatchGrid(const v1::ConvolutionalStage& stage) {
  v1::ImageShape grid;
  grid.set_height((stage.input().height() - stage.patch()) / stage.stride() + 1);
  grid.set_width((stage.input().width() - stage.patch()) / stage.stride() + 1);
  grid.set_channels(stage.layer().posterior_means().columns());
  return grid;
}

// For each patch in turn, the indices of its pixels.
inline std::vector<int> PatchPixels(const v1::ConvolutionalStage& stage) {
  const v1::ImageShape grid = PatchGrid(stage);
  const int width = stage.input().width(), patch = stage.patch();
  std::vector<int> pixels;
  for (int cell = 0; cell < grid.height() * grid.width(); ++cell) {
    const int corner = (cell / grid.width() * width + cell % grid.width()) * stage.stride();
    for (int i = 0; i < patch * patch; ++i) {
      pixels.push_back(corner + i / patch * width + i % patch);
    }
  }
  return pixels;
}

// The stage's layer, or the first of them.
inline const v1::Layer& FirstLayer(const v1::Stage& stage) {
  if (stage.has_mahalanobis()) return stage.mahalanobis().rows(0);
  return stage.has_dense() ? stage.dense().layer() : stage.convolutional().layer();
}

// Outputs of a stage; for an image, at each pixel.
inline int ChannelCount(const v1::Stage& stage) {
  return stage.has_mahalanobis() ? stage.mahalanobis().rows_size()
                                 : FirstLayer(stage).posterior_means().columns();
}

}  // namespace farpoint
