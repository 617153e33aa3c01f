#include "model/store/validate.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <string>

#include "farpoint/model_file.h"
#include "farpoint/rows.h"
#include "model/drift/profile.h"
#include "model/store/checker.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

constexpr double kMaxLoadFlops = 3e11, kMaxLoadedValues = 2e8;
constexpr double kMaxRowFlops = 1e10, kMaxRowValues = 2e7;

class Validator : Checker {
 public:
  explicit Validator(const v1::Model& model) : model_(model) {}

  absl::Status Run() {
    if (CheckSchema() && CheckScaling(model_.schema(), model_.scaling(), *this) &&
        CheckLikelihood(model_, *this) && CheckStages() && CheckMemory(model_, *this) &&
        CheckFlag(model_, *this)) {
      CheckTraining();
    }
    if (!status().ok()) return status();
    FARPOINT_RETURN_IF_ERROR(ValidateProfile(model_));
    if (load_flops > kMaxLoadFlops || loaded_values > kMaxLoadedValues ||
        row_flops > kMaxRowFlops || row_values > kMaxRowValues ||
        model_.ByteSizeLong() > kMaxModelBytes - 64) {
      return absl::ResourceExhaustedError(
          "the model is too large to serve; use fewer inducing points, samples or outputs");
    }
    return absl::OkStatus();
  }

 private:
  template <typename Names>
  static bool Distinct(const Names& names) {
    return std::set<std::string>(names.begin(), names.end()).size() == names.size();
  }

  bool CheckSchema() {
    const v1::Schema& schema = model_.schema();
    const v1::ImageShape& image = schema.image();
    std::vector<std::string> names;
    for (const v1::Feature& feature : schema.features()) {
      names.push_back(feature.name());
      Require(Distinct(feature.categories()), "categories");
    }
    const v1::Clock& clock = schema.clock();
    for (const int j : {clock.time(), clock.year(), clock.month(), clock.day()}) {
      Require(!schema.has_clock() || Within(j + int64_t{1}, schema.features_size()), "clock");
    }
    const bool classes = schema.task() == v1::TASK_CLASSIFICATION && schema.targets_size() == 1 &&
                         schema.classes_size() >= 2;
    const bool numbers = schema.task() == v1::TASK_REGRESSION && schema.classes().empty();
    const bool guard = schema.task() == v1::TASK_UNSPECIFIED && schema.targets().empty() &&
                       schema.classes().empty();
    return Require(classes || numbers || guard, "task") &&
           Require(Distinct(names) && Distinct(schema.targets()) && Distinct(schema.classes()),
                   "names") &&
           Require(!schema.has_image() ||
                       (names.empty() && Within(image.height(), kMaxImageSide) &&
                        Within(image.width(), kMaxImageSide) && Within(image.channels(), 4)),
                   "image shape") &&
           Require(Within(RowWidth(schema), 4 * kMaxImageSide * kMaxImageSide),
                   "number of inputs") &&
           Require(guard || Within(OutputCount(schema), kMaxOutputs),
                   "number of targets or classes");
  }

  // A layer on `pixels` x `channels` inputs, evaluated `points` times a row and path.
  bool CheckLayer(const v1::Layer& layer, int64_t pixels, int64_t channels, bool first,
                  int64_t points = 1) {
    const int64_t num_inducing = layer.inducing_points().rows(), inputs = pixels * channels;
    const int64_t outputs = layer.posterior_means().columns();
    const int64_t roots = layer.posterior_roots().rows();
    const bool hybrid = layer.has_inducing_deviations(), scaled = layer.has_lengthscales();
    if (!Require(Within(num_inducing, kMaxInducing), "number of inducing points") ||
        !Require(Within(outputs, kMaxOutputs + 1) && (roots == 1 || roots == outputs), "outputs")) {
      return false;
    }
    const double square = 1.0 * num_inducing * num_inducing,
                 features = (hybrid ? 3.0 : 1.0) * inputs;
    const double factors = hybrid ? model_.samples() : 1;
    const double evaluations = 1.0 * points * (first ? 1 : model_.samples());
    load_flops += factors * square * (num_inducing + 3 * features + outputs);
    loaded_values += factors * (square + num_inducing * (features + outputs)) +
                     roots * num_inducing * (num_inducing + outputs);
    row_flops += evaluations * ((roots + 1) * square + 3 * (num_inducing + points) * features);
    row_values =
        std::max(row_values, evaluations * (3 * num_inducing + features + 3 * outputs + points));
    return Require(!hybrid || (scaled && !first), "kind of kernel") &&
           Check(layer.inducing_points(), num_inducing, inputs, kModerate, "inducing points") &&
           CheckIf(hybrid, layer.inducing_deviations(), num_inducing, inputs, kPositive,
                   "inducing deviations") &&
           CheckIf(hybrid, layer.inducing_noise(), model_.samples(), num_inducing * inputs,
                   kModerate, "inducing noise") &&
           CheckIf(scaled, layer.lengthscales(), 1, channels, kPositive, "lengthscales") &&
           Require(kPositive.Holds(layer.kernel_variance()), "kernel variances") &&
           Require(kJitter.Holds(layer.jitter()), "jitter") &&
           Check(layer.posterior_means(), num_inducing, outputs, kModerate, "posterior means") &&
           Check(layer.posterior_roots(), roots, num_inducing * (num_inducing + 1) / 2, kModerate,
                 "posterior roots");
  }

  bool CheckDense(const v1::DenseStage& stage, int64_t inputs, bool first) {
    return CheckLayer(stage.layer(), 1, inputs, first) &&
           CheckIf(stage.has_linear_mean(), stage.linear_mean(), inputs,
                   stage.layer().posterior_means().columns(), kModerate, "linear means");
  }

  bool CheckMahalanobis(const v1::MahalanobisStage& stage, int64_t inputs, bool first) {
    const int64_t entries = InputCount(model_) + 1;
    if (!Require(Within(stage.rows_size(), kMaxWidth), "latent width")) return false;
    for (const v1::Layer& row : stage.rows()) {
      CheckLayer(row, 1, inputs, first);
      Require(row.posterior_means().columns() == entries && row.posterior_roots().rows() == 1 &&
                  std::ranges::equal(row.inducing_points().values(),
                                     stage.rows(0).inducing_points().values()),
              "rows of W");
    }
    return CheckIf(stage.has_constant(), stage.constant(), stage.rows_size(), entries, kModerate,
                   "mean of W");
  }

  bool CheckConvolutional(const v1::ConvolutionalStage& stage, const v1::ImageShape& below,
                          bool first, bool last) {
    const v1::ImageShape& input = stage.input();
    if (!Require(input.height() == below.height() && input.width() == below.width() &&
                     input.channels() == below.channels() &&
                     Within(stage.patch(), std::min(input.height(), input.width())) &&
                     Within(stage.stride(), kMaxImageSide),
                 "patches")) {
      return false;
    }
    const v1::ImageShape grid = PatchGrid(stage);
    const int64_t patches = grid.height() * grid.width(), pixels = stage.patch() * stage.patch();
    return CheckLayer(stage.layer(), pixels, input.channels(), first, patches) &&
           CheckIf(!last && stage.has_linear_mean(), stage.linear_mean(), pixels * input.channels(),
                   grid.channels(), kModerate, "linear means") &&
           CheckIf(last, stage.patch_weights(), 1, patches, kModerate, "patch weights");
  }

  bool CheckStages() {
    if (OutputCount(model_.schema()) == 0) {  // A guard has no network, and so no entropy of one.
      return Require(model_.stages().empty() && !model_.has_linear_mean(), "number of layers") &&
             Require(model_.ood_score().kind() != v1::OOD_SCORE_KIND_ENTROPY, "kind of OOD score");
    }
    if (!Require(InputCount(model_) > 0, "number of inputs")) return false;
    if (!Require(Within(model_.stages_size(), kMaxStages), "number of layers") ||
        !Require(Within(model_.samples(), kMaxSamples), "number of samples")) {
      return false;
    }
    v1::ImageShape image = model_.schema().image();
    int64_t values = InputCount(model_);
    for (int i = 0; i < model_.stages_size(); ++i) {
      const v1::Stage& stage = model_.stages(i);
      const bool first = i == 0, last = i + 1 == model_.stages_size();
      if (stage.has_convolutional()) {
        CheckConvolutional(stage.convolutional(), image, first, last);
      } else if (stage.has_mahalanobis() && !last) {
        CheckMahalanobis(stage.mahalanobis(), values, first);
      } else if (Require(stage.has_dense(), "kinds of layer")) {
        CheckDense(stage.dense(), values, first);
      }
      if (!Require(stage.has_convolutional() == model_.stages(0).has_convolutional(),
                   "kinds of layer") ||
          !Require(last || ChannelCount(stage) <= kMaxWidth, "width")) {
        return false;
      }
      values = ChannelCount(stage);
      if (stage.has_convolutional() && !last) {
        image = PatchGrid(stage.convolutional());
        values = ValueCount(image);
      }
      if (!CheckIf(!last, stage.noise(), model_.samples(), values, kModerate, "noise paths")) {
        return false;
      }
    }
    return Require(values == OutputCount(model_.schema()), "number of outputs") &&
           CheckIf(model_.has_linear_mean(), model_.linear_mean(), InputCount(model_) + 1, values,
                   kModerate, "linear means");
  }

  void CheckTraining() {
    const Numbers& features = model_.training().feature_relevance();
    const Numbers& latent = model_.training().latent_relevance();
    Check(features, features.empty() ? 0 : model_.schema().features_size(), {0, 1}, "relevances");
    Check(latent, std::min(latent.size(), kMaxWidth), {0, 1}, "relevances");
  }

  const v1::Model& model_;
};

}  // namespace

absl::Status ValidateModel(const v1::Model& model) { return Validator(model).Run(); }

}  // namespace farpoint
