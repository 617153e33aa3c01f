#include "model/store/validate.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <string>

#include "farpoint/model_file.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

using Numbers = google::protobuf::RepeatedField<double>;

struct Range {
  double low, high;
  bool Holds(double value) const { return value >= low && value <= high; }  // Never NaN.
};

constexpr double kLargest = std::numeric_limits<double>::max();
constexpr Range kFinite{-kLargest, kLargest}, kScale{std::numeric_limits<double>::min(), kLargest};
// The predictor holds these in float32.
constexpr Range kModerate{-1e15, 1e15}, kPositive{1e-30, 1e15}, kJitter{0, 0.1};

constexpr double kMaxLoadFlops = 3e11, kMaxLoadedValues = 2e8;
constexpr double kMaxRowFlops = 1e10, kMaxRowValues = 2e7;

// Keeps the first fault. Each check says whether all is well so far, so that later ones may rely on
// the earlier.
class Validator {
 public:
  explicit Validator(const v1::Model& model) : model_(model) {}

  absl::Status Run() {
    if (CheckSchema() && CheckScaling() && CheckStages() && CheckScore() && CheckCalibration()) {
      CheckTraining();
    }
    if (!status_.ok()) return status_;
    if (load_flops_ > kMaxLoadFlops || loaded_values_ > kMaxLoadedValues ||
        row_flops_ > kMaxRowFlops || row_values_ > kMaxRowValues ||
        model_.ByteSizeLong() > kMaxModelBytes - 64) {
      return absl::ResourceExhaustedError(
          "the model is too large to serve; use fewer inducing points, samples or outputs");
    }
    return status_;
  }

 private:
  bool Require(bool condition, const char* what) {
    if (!condition) status_.Update(Invalid("the model is not valid: check its ", what));
    return status_.ok();
  }

  bool Check(const Numbers& numbers, int64_t count, Range range, const char* what) {
    const auto holds = [range](double value) { return range.Holds(value); };
    return Require(numbers.size() == count && std::ranges::all_of(numbers, holds), what);
  }

  bool Check(const v1::Tensor& tensor, int64_t rows, int64_t columns, Range range,
             const char* what) {
    return Require(tensor.rows() == rows && tensor.columns() == columns, what) &&
           Check(tensor.values(), rows * columns, range, what);
  }

  // For a tensor that has its shape if `present`, and otherwise must be empty.
  bool CheckIf(bool present, const v1::Tensor& tensor, int64_t rows, int64_t columns, Range range,
               const char* what) {
    return Check(tensor, present ? rows : 0, present ? columns : 0, range, what);
  }

  static bool Within(int64_t value, int64_t most) { return value >= 1 && value <= most; }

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
    const bool classes = schema.task() == v1::TASK_CLASSIFICATION && schema.targets_size() == 1 &&
                         schema.classes_size() >= 2;
    const bool numbers = schema.task() == v1::TASK_REGRESSION && schema.classes().empty();
    return Require(classes || numbers, "task") &&
           Require(Distinct(names) && Distinct(schema.targets()) && Distinct(schema.classes()),
                   "names") &&
           Require(!schema.has_image() ||
                       (names.empty() && Within(image.height(), kMaxImageSide) &&
                        Within(image.width(), kMaxImageSide) && Within(image.channels(), 4)),
                   "image shape") &&
           Require(Within(InputCount(schema), kMaxInputs), "number of inputs") &&
           Require(Within(OutputCount(schema), kMaxOutputs), "number of targets or classes");
  }

  int NumericTargets() const {
    return model_.schema().task() == v1::TASK_REGRESSION ? model_.schema().targets_size() : 0;
  }

  bool CheckScaling() {
    const v1::Scaling& scaling = model_.scaling();
    const int64_t inputs = InputCount(model_.schema());
    int64_t gaps = 0;
    for (const v1::Feature& feature : model_.schema().features()) {
      if (feature.may_be_missing()) gaps += InputCount(feature);
    }
    return Check(scaling.input_centre(), inputs, kFinite, "input centres") &&
           Check(scaling.input_scale(), inputs, kScale, "input scales") &&
           Check(scaling.target_centre(), NumericTargets(), kFinite, "target centres") &&
           Check(scaling.target_scale(), NumericTargets(), kScale, "target scales") &&
           CheckIf(gaps > 0, scaling.imputation(), gaps, inputs, kModerate, "imputation") &&
           Check(model_.noise_variance(), NumericTargets(), kPositive, "noise variances");
  }

  // A layer on `pixels` x `channels` inputs, evaluated `points` times a row and path.
  bool CheckLayer(const v1::Layer& layer, int64_t pixels, int64_t channels, bool first,
                  int64_t points = 1) {
    const int64_t order = layer.inducing_points().rows(), inputs = pixels * channels;
    const int64_t outputs = layer.posterior_means().columns();
    const int64_t roots = layer.posterior_roots().rows();
    const bool hybrid = layer.has_inducing_deviations(), scaled = layer.has_lengthscales();
    if (!Require(Within(order, kMaxInducing), "number of inducing points") ||
        !Require(Within(outputs, kMaxOutputs + 1) && (roots == 1 || roots == outputs), "outputs")) {
      return false;
    }
    const double square = 1.0 * order * order, features = (hybrid ? 3.0 : 1.0) * inputs;
    const double factors = hybrid ? model_.samples() : 1;
    const double evaluations = 1.0 * points * (first ? 1 : model_.samples());
    load_flops_ += factors * square * (order + 3 * features + outputs);
    loaded_values_ +=
        factors * (square + order * (features + outputs)) + roots * order * (order + outputs);
    row_flops_ += evaluations * ((roots + 1) * square + 3 * (order + points) * features);
    row_values_ =
        std::max(row_values_, evaluations * (3 * order + features + 3 * outputs + points));
    return Require(!hybrid || (scaled && !first), "kind of kernel") &&
           Check(layer.inducing_points(), order, inputs, kModerate, "inducing points") &&
           CheckIf(hybrid, layer.inducing_deviations(), order, inputs, kPositive,
                   "inducing deviations") &&
           CheckIf(hybrid, layer.inducing_noise(), model_.samples(), order * inputs, kModerate,
                   "inducing noise") &&
           CheckIf(scaled, layer.lengthscales(), 1, channels, kPositive, "lengthscales") &&
           Require(kPositive.Holds(layer.kernel_variance()), "kernel variances") &&
           Require(kJitter.Holds(layer.jitter()), "jitter") &&
           Check(layer.posterior_means(), order, outputs, kModerate, "posterior means") &&
           Check(layer.posterior_roots(), roots, order * (order + 1) / 2, kModerate,
                 "posterior roots");
  }

  bool CheckDense(const v1::DenseStage& stage, int64_t inputs, bool first) {
    return CheckLayer(stage.layer(), 1, inputs, first) &&
           CheckIf(stage.has_linear_mean(), stage.linear_mean(), inputs,
                   stage.layer().posterior_means().columns(), kModerate, "linear means");
  }

  bool CheckMahalanobis(const v1::MahalanobisStage& stage, int64_t inputs, bool first) {
    const int64_t entries = InputCount(model_.schema()) + 1;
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
    if (!Require(Within(model_.stages_size(), kMaxStages), "number of layers") ||
        !Require(Within(model_.samples(), kMaxSamples), "number of samples")) {
      return false;
    }
    v1::ImageShape image = model_.schema().image();
    int64_t values = InputCount(model_.schema());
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
    return Require(values == OutputCount(model_.schema()), "number of outputs");
  }

  bool CheckSupport(const v1::Support& support) {
    const int64_t inputs = InputCount(model_.schema());
    const int64_t points = support.points().rows(), order = support.inducing_points().rows();
    int64_t width = inputs;
    if (!Require(support.has_image_basis() == model_.schema().has_image(), "image basis")) {
      return false;
    }
    if (support.has_image_basis()) {
      const v1::ImageBasis& basis = support.image_basis();
      width = int64_t{basis.components().columns()} + 1;
      Require(Within(width - 1, inputs), "image basis");
      Check(basis.centre(), 1, inputs, kModerate, "image basis");
      Check(basis.components(), inputs, width - 1, kModerate, "image basis");
    }
    load_flops_ += 2.0 * width * width * points + 1.0 * order * order * (order + 3 * width);
    return Require(Within(points, kMaxSupportPoints) && Within(order, kMaxInducing) &&
                       Within(support.neighbours(), std::min<int64_t>(points, 5)) &&
                       kPositive.Holds(support.floor()) && kJitter.Holds(support.jitter()) &&
                       kModerate.Holds(support.layer_weight()),
                   "support layer") &&
           Check(support.metric(), width, width, kModerate, "support metric") &&
           Check(support.points(), points, width, kModerate, "support points") &&
           Check(support.offsets(), points, kModerate, "support offsets") &&
           Check(support.inducing_points(), order, width, kModerate, "support inducing points");
  }

  bool CheckScore() {
    const v1::OodScore& score = model_.ood_score();
    const bool combined = score.kind() == "combined";
    return Require(score.kind() == "entropy" ||
                       (score.has_support() && (combined || score.kind() == "support")),
                   "kind of OOD score") &&
           Require(!combined || (kModerate.Holds(score.entropy_weight()) &&
                                 kPositive.Holds(score.entropy_floor())),
                   "OOD score weights") &&
           (!score.has_support() || CheckSupport(score.support()));
  }

  bool CheckCalibration() {
    if (!model_.has_calibration()) return true;
    const v1::Calibration& calibration = model_.calibration();
    const v1::Tensor& residuals = calibration.residuals();
    const int rows = calibration.ood_scores_size(), count = residuals.columns();
    const double rate = calibration.false_alarm_rate();
    if (!Require(rate >= 1.0 / (rows + 1) && rate < 1, "false-alarm rate") ||
        !Check(calibration.ood_scores(), rows, kFinite, "calibration scores") ||
        !Check(calibration.distributional_entropies(), rows, kFinite, "calibration entropies") ||
        !CheckIf(count > 0, residuals, NumericTargets(), count, {0, kLargest}, "residuals")) {
      return false;
    }
    bool sorted = std::ranges::is_sorted(calibration.ood_scores()) &&
                  std::ranges::is_sorted(calibration.distributional_entropies());
    for (auto row = residuals.values().begin(); row != residuals.values().end(); row += count) {
      sorted = sorted && std::is_sorted(row, row + count);
    }
    return Require(sorted, "order of calibration scores");
  }

  void CheckTraining() {
    const Numbers& features = model_.training().feature_relevance();
    const Numbers& latent = model_.training().latent_relevance();
    Check(features, features.empty() ? 0 : model_.schema().features_size(), {0, 1}, "relevances");
    Check(latent, std::min(latent.size(), kMaxWidth), {0, 1}, "relevances");
  }

  const v1::Model& model_;
  absl::Status status_;
  double load_flops_ = 0, loaded_values_ = 0, row_flops_ = 0, row_values_ = 0;
};

}  // namespace

absl::Status ValidateModel(const v1::Model& model) { return Validator(model).Run(); }

}  // namespace farpoint
