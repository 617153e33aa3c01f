#include "train/refine/relevance.h"

#include <algorithm>

#include "model/gp/geometry.h"
#include "model/gp/tensors.h"
#include "model/predict/detail.h"
#include "model/stages/network.h"

namespace farpoint {
namespace {

void StoreShares(const Matrix& amounts, google::protobuf::RepeatedField<double>* shares) {
  if (amounts.allFinite() && amounts.sum() > 0) Store(amounts / amounts.sum(), shares);
}

}  // namespace

absl::Status MeasureRelevance(const TrainingSet& set, v1::Model& model) {
  constexpr size_t kLatentRows = 1000, kDifferences = 4096;
  const simd::FlushDenormals flush;
  Random random(model.training().options().seed());
  const Matrix x = set.Inputs(set.Choose(kLatentRows, random));

  if (const Index features = model.schema().features_size(); features > 0) {
    FARPOINT_ASSIGN_OR_RETURN(const FastNetwork network, FastNetwork::Create(model));
    RelevanceScratch scratch;
    Matrix local(std::min<Index>(x.rows(), kDifferences / features + 1), features);
    for (Index i = 0; i < local.rows(); ++i) {
      LocalRelevance(network, set.encoder(), RowOf(ViewOf(x), i), RowOf(Into(local), i), scratch);
    }
    StoreShares(local.colwise().sum(), model.mutable_training()->mutable_feature_relevance());
  }

  // Once W has a mean, a row's kernel variance is no measure of relevance; the eigenvalues of the
  // latent points' covariance are, either way.
  if (model.stages(0).has_mahalanobis()) {
    const Network network(model);
    Tape tape(Tape::Mode::kValues);
    const Var latent = network.Forward(tape.Constant(x), Draws(0), network.depth() - 2).mean;
    FARPOINT_RETURN_IF_ERROR(tape.status());
    StoreShares(PrincipalComponents(latent.value(), latent.cols()).variances,
                model.mutable_training()->mutable_latent_relevance());
  }
  return absl::OkStatus();
}

}  // namespace farpoint
