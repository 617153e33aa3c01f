#include "model/stages/mahalanobis.h"

#include "model/gp/ops.h"
#include "model/gp/tensors.h"

namespace farpoint {

MahalanobisStage::MahalanobisStage(const v1::MahalanobisStage& stored)
    : constant_(Parameter::Free(ToMatrix(stored.constant()))) {
  for (const v1::Layer& row : stored.rows()) {
    layers_.emplace_back(row);
    layers_.back().inducing_points = layers_.front().inducing_points;
  }
}

Moments MahalanobisStage::Forward(Var input, const Signal& below, const Draws& draws) const {
  Tape& tape = input.tape();
  const Var x = Join({input, tape.Constant(Matrix::Ones(input.rows(), 1))});
  std::vector<Var> mean, nonparametric, parametric;
  for (const Layer& row : layers_) {
    const Moments entries = row.At(row.Features(below), draws);
    mean.push_back(RowSums(entries.mean * x));
    nonparametric.push_back(entries.nonparametric);
    parametric.push_back(entries.parametric);
  }
  const Var norms = SquaredNorms(x);
  Moments latent{Join(mean), norms * Join(nonparametric), norms * Join(parametric)};
  if (!constant_.empty()) latent.mean = latent.mean + Product(x, Transpose(tape(constant_)));
  return latent;
}

void MahalanobisStage::Store(v1::Stage* stored) const {
  v1::MahalanobisStage& stage = *stored->mutable_mahalanobis();
  for (int q = 0; q < stage.rows_size(); ++q) layers_[q].Store(stage.mutable_rows(q));
  if (!constant_.empty()) farpoint::Store(constant_.Value(), stage.mutable_constant());
}

}  // namespace farpoint
