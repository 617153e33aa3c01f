#include "model/predict/detail.h"

#include <algorithm>
#include <cmath>

#include "model/likelihood/gaussian.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

// The last Mahalanobis stage, whose output is the latent point, or -1.
int LatentStage(const v1::Model& model) {
  const int below_last = model.stages_size() - 2;
  return below_last >= 0 && model.stages(below_last).has_mahalanobis() ? below_last : -1;
}

// Over the paths, the outputs and an image's pixels.
double AverageNonparametric(const FastMoments& moments, size_t row, size_t rows) {
  const size_t pixels = moments.mean.rows / moments.paths / rows;
  double sum = 0;
  for (size_t pixel = row * pixels; pixel < (row + 1) * pixels; ++pixel) {
    for (size_t j = 0; j < moments.mean.columns; ++j) {
      sum += AverageOverPaths(moments, pixel, j).nonparametric;
    }
  }
  return sum / static_cast<double>(pixels * moments.mean.columns);
}

// Moves all of a feature's inputs but a gap indicator; of a category column's indicators, only the
// row's own, which is the largest.
void Nudge(const Encoder& encoder, size_t feature, double step, std::span<double> inputs) {
  const v1::FeatureEncoding& encoding = encoder.encoding(feature);
  auto first = inputs.begin() + encoder.first_input(feature);
  const auto end = inputs.begin() + encoder.first_input(feature + 1) - encoding.gap_indicator();
  if (const int indicators = encoding.category().indicators_size(); indicators > 0) {
    *std::max_element(first, first + indicators) += step;
    first += indicators;
  }
  for (; first < end; ++first) *first += step;
}

}  // namespace

std::vector<std::string> DetailNames(const v1::Model& model) {
  std::vector<std::string> names;
  for (const std::string& label : model.schema().classes()) {
    for (const char* moment :
         {"mean", "variance_parametric", "variance_nonparametric", "variance_propagated"}) {
      names.push_back(absl::StrCat("logit_", moment, "_", label));
    }
  }
  for (int i = 1; i <= model.stages_size(); ++i) {
    names.push_back(absl::StrCat("variance_nonparametric_layer_", i));
  }
  if (const int stage = LatentStage(model); stage >= 0) {
    for (int q = 1; q <= ChannelCount(model.stages(stage)); ++q) {
      names.push_back(absl::StrCat("latent_", q));
    }
    for (const v1::Feature& feature : model.schema().features()) {
      names.push_back("relevance_" + feature.name());
    }
  }
  return names;
}

std::span<double> WriteMomentDetail(const v1::Model& model, std::span<const FastMoments> moments,
                                    size_t row, size_t rows, size_t at, Predictions& answers) {
  const size_t details = answers.detail_names.size();
  const std::span<double> out(&answers.detail[at * details], details);
  auto next = out.begin();
  for (int c = 0; c < model.schema().classes_size(); ++c) {
    const PathAverage logit = AverageOverPaths(moments.back(), row, c);
    for (const double value :
         {logit.mean, logit.parametric, logit.nonparametric, logit.propagated}) {
      *next++ = value;
    }
  }
  for (const FastMoments& stage : moments) *next++ = AverageNonparametric(stage, row, rows);
  if (const int stage = LatentStage(model); stage >= 0) {
    for (size_t q = 0; q < moments[stage].mean.columns; ++q) {
      *next++ = AverageOverPaths(moments[stage], row, q).mean;
    }
  }
  for (int t = 0, targets = NumericTargets(model.schema()); t < targets; ++t) {
    answers.variance_latent[at * targets + t] =
        LatentVariance(model, AverageOverPaths(moments.back(), row, t), t);
  }
  return {next, out.end()};
}

void LocalRelevance(const FastNetwork& network, const Encoder& encoder,
                    std::span<const double> inputs, std::span<double> relevance,
                    RelevanceScratch& scratch) {
  constexpr double kStep = 0.05;  // Well above float32's noise, well below a lengthscale.
  const size_t tile = std::max<size_t>(1, network.tile_rows() / 2);
  for (size_t first = 0; first < relevance.size(); first += tile) {
    const size_t count = std::min(tile, relevance.size() - first);
    const simd::View<double> nudged = scratch.nudged.Shape(2 * count, inputs.size());
    for (size_t i = 0; i < nudged.rows; ++i) {
      std::ranges::copy(inputs, nudged.Row(i));
      Nudge(encoder, first + i / 2, i % 2 == 0 ? kStep : -kStep, RowOf(nudged, i));
    }
    const FastMoments& last = network.Forward(nudged, scratch.network).back();
    for (size_t j = 0; j < count; ++j) {
      double squares = 0;
      for (size_t p = 0; p < last.mean.columns; ++p) {
        const double rise =
            AverageOverPaths(last, 2 * j, p).mean - AverageOverPaths(last, 2 * j + 1, p).mean;
        squares += rise * rise;
      }
      relevance[first + j] = std::sqrt(squares) / (2 * kStep);
    }
  }
}

}  // namespace farpoint
