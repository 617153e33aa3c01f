#include "train/optimise/presets.h"

#include <cmath>
#include <numbers>

#include "model/gp/cholesky.h"
#include "model/gp/geometry.h"
#include "model/gp/tensors.h"
#include "model/likelihood/likelihood.h"
#include "model/stages/draws.h"
#include "model/store/shapes.h"
#include "train/family.h"

namespace farpoint {
namespace {

constexpr size_t kRowsToCluster = 8192, kImagesToCluster = 512;

// A hidden layer starts as its mean function, with this little deviation. The inducing points above
// it start with the same, as Popescu et al. propose; a larger one drowns a low-noise target.
constexpr double kHiddenSpread = 0.01;

struct LayerPlan {
  Matrix inducing;
  Index outputs;
  Index channels = inducing.cols();
  double lengthscale = std::sqrt(inducing.cols());
  double variance = 1;
  double jitter = 1e-5;
  double spread = kHiddenSpread;  // R = spread I.
  bool hybrid = false;
  bool shared_root = false;
};

class Builder {
 public:
  Builder(const Family& family, Random& random, v1::Model& model)
      : family_(family), options_(model.training().options()), random_(random), model_(model) {}

  absl::Status Dense(const Matrix& x) {
    Matrix z = KMeans(x, options_.inducing()), below = x;
    for (int i = 0; i + 1 < options_.layers(); ++i) {
      const Matrix projection = Projection(below);
      v1::DenseStage& stage = *AddHidden(options_.width()).mutable_dense();
      const LayerPlan plan{.inducing = z,
                           .outputs = options_.width(),
                           .hybrid = family_.hybrid && i > 0,
                           .shared_root = options_.width() > kWidestWithOwnFactors};
      FARPOINT_RETURN_IF_ERROR(MakeHidden(plan, projection, stage));
      z = Product(z, projection);
      below = Product(below, projection);
    }
    MakeLast({.inducing = z}, *model_.add_stages()->mutable_dense()->mutable_layer());
    return absl::OkStatus();
  }

  // MGP is the case of one inducing point and a lengthscale beyond every input, so a constant W.
  absl::Status Mahalanobis(const Matrix& x) {
    constexpr int kMostInducingOfW = 48;  // Each row of W has a kernel to factor.
    const bool constant = options_.layers() == 1;
    const Index entries = x.cols() + 1;
    const Matrix projection =
        Projection(x) / std::sqrt(std::min<Index>(x.cols(), options_.width()));
    Matrix w = Matrix::Zero(options_.width(), entries);
    w.leftCols(x.cols()) = projection.transpose();
    Matrix z = KMeans(x, constant ? 1 : std::min(kMostInducingOfW, (options_.inducing() + 1) / 2));
    for (int i = 0; i < std::max(1, options_.layers() - 1); ++i) {
      v1::MahalanobisStage& stage = *AddHidden(options_.width()).mutable_mahalanobis();
      LayerPlan plan{
          .inducing = z, .outputs = entries, .variance = 1.0 / entries, .shared_root = true};
      if (constant) plan.lengthscale = 1e14;
      if (i > 0) plan.lengthscale = 1;
      const bool zero_mean = constant || options_.mean_function() == v1::MEAN_FUNCTION_ZERO;
      if (!zero_mean) Store(w, stage.mutable_constant());
      for (Index q = 0; q < w.rows(); ++q) {
        MakeLayer(plan, *stage.add_rows());
        if (!zero_mean) continue;
        FARPOINT_RETURN_IF_ERROR(
            InitialiseMean(plan, w.row(q).replicate(z.rows(), 1), *stage.mutable_rows(q)));
      }
      if (i == 0) z = Product(z, projection);
    }
    v1::Layer& last = *model_.add_stages()->mutable_dense()->mutable_layer();
    MakeLast({.inducing = Product(KMeans(x, options_.inducing()), projection)}, last);
    last.clear_lengthscales();  // W is the lengthscale.
    return absl::OkStatus();
  }

  absl::Status Convolutional(Matrix images) {
    constexpr int kMostHiddenInducing = 100;  // A hidden layer pays M² for every patch.
    v1::ImageShape shape = model_.schema().image();
    for (int i = 0; i < options_.layers(); ++i) {
      const bool last = i + 1 == options_.layers();
      v1::ConvolutionalStage stage;
      *stage.mutable_input() = shape;
      stage.set_patch(std::min({options_.patch(), shape.height(), shape.width()}));
      stage.set_stride(i == 0 ? options_.stride() : 1);
      const Matrix patches = Patches(images, stage);
      std::vector<Index> chosen(kRowsToCluster);
      for (Index& row : chosen) row = static_cast<Index>(random_.Below(patches.rows()));
      const Matrix sample = patches(chosen, Eigen::all);
      LayerPlan plan{
          .inducing = KMeans(sample, last ? options_.inducing()
                                          : std::min(options_.inducing(), kMostHiddenInducing)),
          .outputs = options_.width(),
          .channels = shape.channels(),
          .lengthscale = std::sqrt(Centred(sample).squaredNorm() / sample.rows()) + 0.01,
          .variance = last ? 100.0 : 1.0,  // Averaging over patches shrinks the logits.
          .jitter = 1e-3,
          .hybrid = family_.hybrid && i > 0,
          .shared_root = true};
      if (last) {
        MakeLast(plan, *stage.mutable_layer());
        Store(Matrix::Ones(1, patches.rows() / images.rows()), stage.mutable_patch_weights());
        *model_.add_stages()->mutable_convolutional() = stage;
        break;
      }
      const Matrix projection = Projection(sample);
      FARPOINT_RETURN_IF_ERROR(MakeHidden(plan, projection, stage));
      shape = PatchGrid(stage);
      *AddHidden(ValueCount(shape)).mutable_convolutional() = stage;
      const Index count = images.rows();
      images = Product(patches, projection);
      images.resize(count, ValueCount(shape));
    }
    return absl::OkStatus();
  }

 private:
  static Matrix Patches(const Matrix& images, const v1::ConvolutionalStage& stage) {
    const Index channels = stage.input().channels();
    std::vector<Index> values;
    for (const int pixel : PatchPixels(stage)) {
      for (Index c = 0; c < channels; ++c) values.push_back(pixel * channels + c);
    }
    Matrix patches = images(Eigen::all, values);
    const Index size = channels * stage.patch() * stage.patch();
    patches.resize(patches.size() / size, size);
    return patches;
  }

  // To the hidden width: the identity where that allows, and otherwise PCA.
  Matrix Projection(const Matrix& x) const {
    if (x.cols() <= options_.width()) return Matrix::Identity(x.cols(), options_.width());
    return PrincipalComponents(x, options_.width()).directions;
  }

  v1::Stage& AddHidden(Index values) {
    v1::Stage& stage = *model_.add_stages();
    Store(NoisePaths(model_.samples(), values, random_), stage.mutable_noise());
    return stage;
  }

  void MakeLayer(const LayerPlan& plan, v1::Layer& layer) {
    const Index num_inducing = plan.inducing.rows();
    Store(plan.inducing, layer.mutable_inducing_points());
    if (plan.hybrid) {
      Store(Matrix::Constant(num_inducing, plan.inducing.cols(), kHiddenSpread),
            layer.mutable_inducing_deviations());
      Store(NoisePaths(model_.samples(), plan.inducing.size(), random_),
            layer.mutable_inducing_noise());
    }
    // A hybrid kernel counts each distance twice: between the samples, and between the means.
    const double lengthscale = plan.lengthscale * (plan.hybrid ? std::numbers::sqrt2 : 1);
    Store(Matrix::Constant(1, plan.channels, lengthscale), layer.mutable_lengthscales());
    layer.set_kernel_variance(plan.variance);
    layer.set_jitter(plan.jitter);
    Store(Matrix::Zero(num_inducing, plan.outputs), layer.mutable_posterior_means());
    Matrix root(1, TriangleSize(num_inducing));
    PackTriangle<double>(plan.spread * Matrix::Identity(num_inducing, num_inducing), root.data());
    Store(root.replicate(plan.shared_root ? 1 : plan.outputs, 1), layer.mutable_posterior_roots());
  }

  // Without a mean function, the posterior mean starts near `values` at the inducing points:
  // m = L⁻¹ K (K + 0.01 σ² I)⁻¹ values. From m = 0 the layer would pass on nothing but noise.
  static absl::Status InitialiseMean(const LayerPlan& plan, const Matrix& values,
                                     v1::Layer& layer) {
    const Matrix z = plan.inducing / plan.lengthscale, k = Rbf(z, z, plan.variance);
    FARPOINT_ASSIGN_OR_RETURN(const Matrix whitening, InverseCholesky(k, plan.jitter));
    FARPOINT_ASSIGN_OR_RETURN(const Matrix smoothing, InverseCholesky(k, 0.01));
    Store(Product(whitening, Product(k, Product(Gram(smoothing), values))),
          layer.mutable_posterior_means());
    return absl::OkStatus();
  }

  template <typename StoredStage>
  absl::Status MakeHidden(const LayerPlan& plan, const Matrix& projection, StoredStage& stage) {
    MakeLayer(plan, *stage.mutable_layer());
    if (options_.mean_function() == v1::MEAN_FUNCTION_ZERO) {
      return InitialiseMean(plan, Product(plan.inducing, projection), *stage.mutable_layer());
    }
    Store(projection, stage.mutable_linear_mean());
    return absl::OkStatus();
  }

  void MakeLast(LayerPlan plan, v1::Layer& layer) {
    const Likelihood::Traits& likelihood = LikelihoodOf(model_.schema()).traits();
    plan.outputs = OutputCount(model_.schema());
    plan.spread = likelihood.initial_deviation;
    plan.hybrid = family_.hybrid && options_.layers() > 1;
    plan.shared_root = likelihood.shared_covariance;
    if (model_.has_linear_mean()) plan.variance = 0.1;  // Only the rest is left to explain.
    MakeLayer(plan, layer);
  }

  const Family& family_;
  const v1::TrainingOptions& options_;
  Random& random_;
  v1::Model& model_;
};

}  // namespace

absl::Status AddStages(const TrainingSet& set, Random& random, v1::Model& model) {
  FARPOINT_ASSIGN_OR_RETURN(const Family family, FindFamily(model.family()));
  const bool collapsed = model.training().options().bound() == v1::BOUND_COLLAPSED;
  model.mutable_noise_variance()->Resize(model.scaling().target_scale_size(),
                                         collapsed ? 0.01 : 0.1);
  Builder builder(family, random, model);
  if (family.kind == Family::Kind::kConvolutional) {
    return builder.Convolutional(set.Inputs(set.Choose(kImagesToCluster, random)));
  }
  const Indices rows = set.Choose(kRowsToCluster, random);
  LikelihoodOf(model.schema()).Initialise(set, ResampleByWeight(rows, set.data().targets), model);
  const Matrix x = set.Inputs(rows);
  return family.kind == Family::Kind::kDense ? builder.Dense(x) : builder.Mahalanobis(x);
}

}  // namespace farpoint
