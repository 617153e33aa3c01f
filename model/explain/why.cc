#include "model/explain/why.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/option_name.h"
#include "model/gp/random.h"
#include "model/store/shapes.h"

namespace farpoint {

absl::Status Shapley::Check(const v1::Model& model, int count) {
  if (count < 0) return Invalid("the number of reasons cannot be negative");
  if (count == 0) return absl::OkStatus();
  if (model.stages().empty()) {
    return Invalid("a guard has no prediction to give reasons for; ", OptionName("explain"),
                   " says why it flags");
  }
  if (model.schema().has_image() || model.schema().features_size() > kMostFeatures) {
    return Invalid("only a model of a table with at most ", kMostFeatures,
                   " inputs can give reasons for its predictions");
  }
  return absl::OkStatus();
}

Shapley::Shapley(const v1::Model& model, const Encoder& encoder, const FastNetwork& network)
    : model_(model),
      encoder_(encoder),
      network_(network),
      likelihood_(LikelihoodOf(model.schema())) {
  constexpr size_t kStepsOfPairs = 24;
  std::vector<int> order;
  for (int j = 0; j < model.schema().features_size(); ++j) {
    if (encoder.first_input(j) < encoder.first_input(j + 1)) order.push_back(j);
  }
  Random random(0);
  do {
    random.Shuffle(order);
    orders_.push_back(order);
    orders_.emplace_back(order.rbegin(), order.rend());
  } while ((orders_.size() / 2 + 1) * (order.size() + 1) <= kStepsOfPairs);
}

void Shapley::Walk(std::span<const double> inputs, size_t output, Scratch& scratch) const {
  const size_t stops = orders_[0].size() + 1;
  scratch.values.resize(orders_.size() * stops);
  for (size_t first = 0; first < scratch.values.size(); first += network_.tile_rows()) {
    const size_t count = std::min(network_.tile_rows(), scratch.values.size() - first);
    const simd::View<double> blends = scratch.blends.Shape(count, inputs.size());
    std::ranges::fill(Values(blends), 0);
    for (size_t i = 0, stop = first; i < count; ++i, ++stop) {
      for (const int j : std::span(orders_[stop / stops]).first(stop % stops)) {
        const size_t begin = encoder_.first_input(j);
        std::copy_n(&inputs[begin], encoder_.first_input(j + 1) - begin, &blends(i, begin));
      }
    }
    const FastMoments& last = network_.Forward(blends, scratch.network).back();
    Latents& f = scratch.latents;
    f.Reset(blends, OutputCount(model_.schema()));
    for (size_t i = 0; i < count; ++i) {
      likelihood_.Summarise(last, i, i, f, scratch.likelihood);
      scratch.values[first + i] =
          likelihood_.InTargetUnits(model_, f.predictions[i * f.outputs + output]);
    }
  }
}

// The answer differs from the network's prediction by the memory's correction, and by what the
// likelihood makes of the two. A search of the memory at every step would cost too much, so that
// remainder goes to the features that set the row's neighbourhood apart, under the memory's
// weights. Without a memory it goes by the size of the effects.
void Shapley::ShareRemainder(std::span<const double> inputs, double remainder,
                             Scratch& scratch) const {
  scratch.shares.assign(scratch.effects.size(), 0);
  for (const int j : orders_[0]) {
    if (!model_.has_memory()) scratch.shares[j] = std::abs(scratch.effects[j]);
    for (size_t i = encoder_.first_input(j); model_.has_memory() && i < encoder_.first_input(j + 1);
         ++i) {
      scratch.shares[j] +=
          std::pow(inputs[i] * model_.memory().weights().values(static_cast<int>(i)), 2);
    }
  }
  const double total = std::accumulate(scratch.shares.begin(), scratch.shares.end(), 1e-300);
  for (const int j : orders_[0]) scratch.effects[j] += remainder * (scratch.shares[j] / total);
}

void Shapley::Write(std::span<const double> inputs, double exposure, size_t at, Predictions& out,
                    Scratch& scratch) const {
  const Likelihood::ExplainedOutput headline = likelihood_.ExplainedOutputOf(out, at);
  if (!out.why_class.empty()) out.why_class[at] = static_cast<int>(headline.output);
  Walk(inputs, headline.output, scratch);
  for (double& value : scratch.values) value *= exposure;
  std::vector<double>& effects = scratch.effects;
  effects.assign(model_.schema().features_size(), 0);
  const double* value = scratch.values.data();
  for (const std::vector<int>& order : orders_) {
    for (const int j : order) {
      effects[j] += (value[1] - value[0]) / static_cast<double>(orders_.size());
      ++value;
    }
    ++value;
  }
  ShareRemainder(inputs, headline.value - scratch.values.back(), scratch);

  scratch.order.resize(effects.size());
  std::iota(scratch.order.begin(), scratch.order.end(), 0);
  const auto rank = [&](int j) { return std::pair(-std::fmax(std::abs(effects[j]), 0), j); };
  const std::span<int> largest(&out.why_features[at * out.reasons], out.reasons);
  std::ranges::partial_sort_copy(scratch.order, largest, {}, rank, rank);
  out.why_base[at] = scratch.values.front();
  out.why_rest[at] = headline.value - out.why_base[at];
  for (size_t k = 0; k < out.reasons; ++k) {
    out.why_rest[at] -= out.why_effects[at * out.reasons + k] = effects[largest[k]];
  }
}

}  // namespace farpoint
