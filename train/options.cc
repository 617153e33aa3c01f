#include "train/options.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_join.h"
#include "base/range.h"
#include "model/likelihood/likelihood.h"
#include "model/store/shapes.h"
#include "model/store/validate.h"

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

absl::Status CheckChoice(const char* flag, const std::string& value,
                         const std::vector<std::string>& choices) {
  if (std::ranges::count(choices, value) > 0) return absl::OkStatus();
  return Invalid(flag, " must be one of ", absl::StrJoin(choices, ", "), ", not \"", value, "\"");
}

absl::Status CheckFamily(const TrainOptions& options, const Family& family) {
  const int layers = options.layers.value_or(family.default_layers);
  if (layers < family.least_layers || layers > family.most_layers) {
    return Invalid(
        family.name, " has ", family.least_layers,
        family.most_layers == 1 ? " layer" : absl::StrCat(" to ", family.most_layers, " layers"),
        ", not ", layers);
  }
  if (options.bound == "collapsed" && family.kind != Kind::kMahalanobis) {
    return Invalid("--bound collapsed is for dvmgp and mgp, not ", family.name);
  }
  if ((options.patch || options.stride) && family.kind != Kind::kConvolutional) {
    return Invalid("--patch and --stride are for distdcgp and dcgp, not ", family.name);
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<std::string> FamilyNames() {
  std::vector<std::string> names;
  names.reserve(kFamilies.size());
  for (const Family& family : kFamilies) names.emplace_back(family.name);
  return names;
}

absl::StatusOr<Family> FindFamily(const std::string& name) {
  FARPOINT_RETURN_IF_ERROR(CheckChoice("--family", name, FamilyNames()));
  return *std::ranges::find(kFamilies, name, &Family::name);
}

absl::Status TrainOptions::Validate() const {
  for (const absl::Status& status :
       {CheckRange("--width", width, 1, kMaxWidth),
        CheckRange("--inducing", inducing, 1, kMaxInducing),
        CheckRange("--samples", samples, 1, kMaxSamples),
        CheckRange("--patch", patch, 1, kMaxImageSide),
        CheckRange("--stride", stride, 1, kMaxImageSide),
        CheckRange("--steps", steps, 1, 100'000'000), CheckRange("--batch", batch, 1, 16'384),
        CheckRange("--restarts", restarts, 0, 99), CheckRange("--threads", threads, 1, 1024),
        CheckRange("--memory", memory, 0, kMaxMemoryRows),
        CheckChoice("--transform", transform.value_or("auto"), {"auto", "none", "log"}),
        CheckChoice("--mean-function", mean_function, {"pca", "zero"}),
        CheckChoice("--bound", bound.value_or("minibatch"), {"collapsed", "minibatch"}),
        CheckChoice("--split", split, {"random", "last"}),
        CheckChoice("--ood-score", ood_score, {"combined", "entropy", "support"})}) {
    FARPOINT_RETURN_IF_ERROR(status);
  }
  if (!(learning_rate > 0 && std::isfinite(learning_rate))) {
    return Invalid("--learning-rate must be positive");
  }
  if (holdout && !(*holdout >= 0 && *holdout < 1)) {
    return Invalid("--holdout must be at least 0 and below 1");
  }
  if (plain && (memory > 0 || transform.value_or("none") != "none")) {
    return Invalid("--plain is the papers' model alone, without --memory or --transform");
  }
  if (!family) return absl::OkStatus();
  FARPOINT_ASSIGN_OR_RETURN(const Family found, FindFamily(*family));
  return CheckFamily(*this, found);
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
  if (options.bound == "collapsed" && (!regression || rows > kMaxCollapsedRows)) {
    return Invalid("--bound collapsed is for regression on at most ", kMaxCollapsedRows, " rows");
  }
  const bool collapsed = options.bound ? options.bound == "collapsed"
                                       : family.kind == Kind::kMahalanobis && regression &&
                                             rows <= kCollapsedByDefault;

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
  chosen.set_mean_function(options.mean_function);
  chosen.set_bound(collapsed ? "collapsed" : "minibatch");
  if (images) {
    chosen.set_patch(options.patch.value_or(5));
    chosen.set_stride(options.stride.value_or(2));
  }
  const size_t batch = collapsed ? rows : options.batch.value_or(images ? 32 : 256);
  chosen.set_batch(static_cast<int>(std::min(batch, rows)));
  chosen.set_steps(options.steps.value_or(0));
  chosen.set_early_stopping(!options.steps);
  chosen.set_restarts(options.restarts.value_or(collapsed && rows <= kCollapsedByDefault ? 1 : 0));
  chosen.set_learning_rate(options.learning_rate);
  chosen.set_threads(options.threads);
  chosen.set_plain(options.plain);
  chosen.set_transform(options.transform.value_or(options.plain ? "none" : "auto"));
  chosen.set_memory(
      options.plain || schema.has_image() ? 0 : options.memory.value_or(kDefaultMemoryRows));

  // S paths give exact moments for a hidden width of S - 1.
  const bool sampled = chosen.layers() > 1 || family.kind == Kind::kMahalanobis;
  const int samples = images ? 4 : std::max(8, chosen.width() + 1);
  model.set_samples(sampled ? options.samples.value_or(samples) : 1);
  return absl::OkStatus();
}

}  // namespace farpoint
