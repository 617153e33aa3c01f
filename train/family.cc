#include "train/family.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_join.h"
#include "base/option_name.h"
#include "model/likelihood/likelihood.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

using Kind = Family::Kind;

constexpr std::array kFamilies = {
    Family{"ddgp", Kind::kDense, true, 2, 4, 2},
    Family{"dvmgp", Kind::kMahalanobis, false, 2, 3, 2},
    Family{"dgp", Kind::kDense, false, 2, 4, 2},
    Family{"mgp", Kind::kMahalanobis, false, 1, 1, 1},
    Family{"svgp", Kind::kDense, false, 1, 1, 1},
    Family{"distdcgp", Kind::kConvolutional, true, 1, 4, 2},
    Family{"dcgp", Kind::kConvolutional, false, 1, 4, 2},
};

constexpr size_t kNarrowBelow = 2000;
// The collapsed bound visits every row at every step.
constexpr size_t kCollapsedByDefault = 300, kMaxCollapsedRows = 20'000;

}  // namespace

absl::StatusOr<Family> FindFamily(const std::string& name) {
  const auto found = std::ranges::find(kFamilies, name, &Family::name);
  if (found != kFamilies.end()) return *found;
  const auto spell = [](std::string* out, const Family& family) { *out += family.name; };
  return Invalid(OptionName("family") + " must be one of ", absl::StrJoin(kFamilies, ", ", spell),
                 ", not \"", name, "\"");
}

absl::Status CheckFamily(const TrainOptions& options, const Family& family) {
  const int layers = options.layers.value_or(family.default_layers);
  if (layers < family.least_layers || layers > family.most_layers) {
    return Invalid(
        family.name, " has ", family.least_layers,
        family.most_layers == 1 ? " layer" : absl::StrCat(" to ", family.most_layers, " layers"),
        ", not ", layers);
  }
  if (options.bound == v1::BOUND_COLLAPSED && family.kind != Kind::kMahalanobis) {
    return Invalid(OptionName("bound", "collapsed") + " is for dvmgp and mgp, not ", family.name);
  }
  if ((options.patch || options.stride) && family.kind != Kind::kConvolutional) {
    return Invalid(
        OptionName("patch") + " and " + OptionName("stride") + " are for distdcgp and dcgp, not ",
        family.name);
  }
  return absl::OkStatus();
}

void RecordChoice(const char* part, const std::string& chosen, double gain, v1::Model& model) {
  v1::Choice& choice = *model.mutable_training()->add_choices();
  choice.set_part(part);
  choice.set_chosen(chosen);
  if (std::isfinite(gain)) choice.set_gain(gain);
}

absl::Status ResolveDefaults(const TrainOptions& options, v1::Model& model) {
  const v1::Schema& schema = model.schema();
  const size_t rows = model.training().rows();
  const int inputs = static_cast<int>(InputCount(model));
  FARPOINT_ASSIGN_OR_RETURN(
      const Family family,
      FindFamily(options.family.value_or(schema.has_image() ? "distdcgp" : "ddgp")));
  FARPOINT_RETURN_IF_ERROR(CheckFamily(options, family));
  const bool images = family.kind == Kind::kConvolutional;
  const bool regression = LikelihoodOf(schema).traits().conjugate;
  if (images && !schema.has_image()) return Invalid(family.name, " is for images, not tables");
  if (options.bound == v1::BOUND_COLLAPSED && (!regression || rows > kMaxCollapsedRows)) {
    return Invalid(OptionName("bound", "collapsed") + " is for regression on at most ",
                   kMaxCollapsedRows, " rows");
  }
  const bool collapsed = options.bound ? options.bound == v1::BOUND_COLLAPSED
                                       : family.kind == Kind::kMahalanobis && regression &&
                                             rows <= kCollapsedByDefault && schema.weight().empty();

  model.set_family(family.name);
  v1::TrainingOptions& chosen = *model.mutable_training()->mutable_options();
  chosen.set_layers(options.layers.value_or(family.default_layers));
  // A small regression table is fitted better by the narrower model of Popescu et al.
  const bool narrow = family.kind == Kind::kDense && regression && rows < kNarrowBelow;
  const int widest = narrow ? 5 : regression ? 8 : 15;
  chosen.set_width(options.width.value_or(images ? 5 : std::clamp(inputs, 2, widest)));
  chosen.set_inducing(options.inducing.value_or(images      ? 256
                                                : collapsed ? 50
                                                : narrow    ? 100
                                                            : 128));
  chosen.set_mean_function(options.mean_function.value_or(v1::MEAN_FUNCTION_PCA));
  chosen.set_bound(collapsed ? v1::BOUND_COLLAPSED : v1::BOUND_MINIBATCH);
  if (images) {
    chosen.set_patch(options.patch.value_or(5));
    chosen.set_stride(options.stride.value_or(2));
  }
  const size_t batch = collapsed ? rows : options.batch.value_or(images ? 32 : 256);
  chosen.set_batch(static_cast<int>(std::min(batch, rows)));
  chosen.set_steps(options.steps.value_or(0));
  chosen.set_early_stopping(!options.steps);
  chosen.set_restarts(options.restarts.value_or(collapsed && rows <= kCollapsedByDefault ? 1 : 0));
  chosen.set_learning_rate(options.learning_rate.value_or(kDefaultLearningRate));
  chosen.set_threads(options.threads);
  chosen.set_plain(options.plain);
  chosen.set_transform(
      options.transform.value_or(options.plain ? v1::TRANSFORM_NONE : v1::TRANSFORM_AUTO));
  chosen.set_memory(
      options.plain || schema.has_image() ? 0 : options.memory.value_or(kDefaultMemoryRows));

  // S paths give exact moments for a hidden width of S - 1.
  const bool sampled = chosen.layers() > 1 || family.kind == Kind::kMahalanobis;
  const int samples = images ? 4 : std::max(8, chosen.width() + 1);
  model.set_samples(sampled ? options.samples.value_or(samples) : 1);
  return absl::OkStatus();
}

}  // namespace farpoint
