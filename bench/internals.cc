// Prints, as JSON, float64 quantities that the program does not show. Matrices are flat, by rows.
//
//   internals svgp MODEL DATA          an SVGP's parameters, and its moments and ELBO on the rows
//   internals correlations MODEL DATA  each dense layer's kernel between the first two rows and all
//   internals priors                   a function from each deep prior, by depth, on a 2-D grid

#include <iostream>
#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "data/read/dataset_reader.h"
#include "farpoint/model_file.h"
#include "model/features/training_set.h"
#include "model/gp/cholesky.h"
#include "model/gp/ops.h"
#include "model/gp/tensors.h"
#include "train/optimise/objective.h"

namespace farpoint {
namespace {

std::string Member(const std::string& name, const Matrix& matrix) {
  const auto exactly = [](std::string* out, double x) { absl::StrAppendFormat(out, "%.17g", x); };
  return absl::StrCat("\"", name, "\": [", absl::StrJoin(Values(ViewOf(matrix)), ",", exactly),
                      "]");
}

using Members = std::vector<std::string>;

Members Svgp(const v1::Model& model, Var x, const Matrix& y) {
  const Network network(model);
  const Layer& layer = network.last_layer();
  const Moments f = network.Forward(x, Draws(0));
  const Var elbo = MinibatchElbo(network, LikelihoodOf(model.schema()), x, y,
                                 Matrix::Ones(y.rows(), 1), y.rows(), Draws(0));
  return {Member("x", x.value()),
          Member("y", y),
          Member("inducing", layer.inducing_points->Value()),
          Member("lengthscales", layer.lengthscales.Value()),
          Member("kernel_variance", layer.kernel_variance.Value()),
          Member("jitter", Scalar(layer.jitter)),
          Member("means", layer.q_mu.Value()),
          Member("root", layer.q_sqrt.Value()),
          Member("noise", network.noise_variance().Value()),
          Member("mean", f.mean.value()),
          Member("variance", (f.nonparametric + f.parametric).value()),
          Member("elbo", elbo.value())};
}

// Averaged over the noise paths.
Members Correlations(const v1::Model& model, Var x) {
  const Network network(model);
  Members members;
  for (int i = 0; i < model.stages_size(); ++i) {
    const Layer layer(model.stages(i).dense().layer());
    Matrix mean = Matrix::Zero(2, x.rows());
    for (int path = 0; path < model.samples(); ++path) {
      const Signal below = i == 0 ? Signal{x}
                                  : Sample(network.Forward(x, Draws(path), i - 1), Draws(path),
                                           ToMatrix(model.stages(i - 1).noise()));
      const Matrix& features = layer.Features(below).value();
      mean += Rbf(features.topRows(2), features, 1) / model.samples();
    }
    members.push_back(Member(absl::StrCat("layer ", i + 1), mean));
  }
  return members;
}

// Zero-mean unit RBF layers of width 2: a DGP draws the next point, a deep Mahalanobis GP its W.
Members Priors() {
  constexpr Index kSide = 40, kDepth = 5;
  const Matrix x = Matrix::NullaryExpr(kSide * kSide, 2, [](Index i, Index j) {
    return 4.0 * static_cast<double>(j == 0 ? i % kSide : i / kSide) / (kSide - 1) - 2;
  });
  Random random(0);
  const auto draw = [&](const Matrix& at, Index outputs) {
    const Matrix k = Rbf(at, at, 1);  // K L⁻ᵀ is L.
    const Matrix inverse = InverseCholesky(k, 1e-6).value();
    return Product(k, Product(Transposed(inverse), ViewOf(random.Normal(x.rows(), outputs))));
  };
  Members members;
  Matrix composed = x, projected = x;
  for (int depth = 1; depth <= kDepth; ++depth) {
    composed = draw(composed, 2);
    members.push_back(Member(absl::StrCat("DGP ", depth), composed.col(0)));
    const Matrix w = draw(projected, 5);
    members.push_back(Member(absl::StrCat("deep Mahalanobis GP ", depth), w.col(4)));
    projected << w.leftCols(2).cwiseProduct(x).rowwise().sum(),
        w.middleCols(2, 2).cwiseProduct(x).rowwise().sum();
  }
  return members;
}

absl::StatusOr<Members> Run(const std::vector<std::string>& words) {
  if (words.size() == 1 && words[0] == "priors") return Priors();
  if (words.size() != 3) return Invalid("usage: internals priors | svgp|correlations MODEL DATA");
  FARPOINT_ASSIGN_OR_RETURN(const v1::Model model, LoadModel(words[1]));
  FARPOINT_ASSIGN_OR_RETURN(const Dataset data, ReadDataset(words[2], model.schema()));
  Indices rows(data.inputs.size());
  std::iota(rows.begin(), rows.end(), 0);
  const TrainingSet set(data, rows, model.scaling());
  Tape tape(Tape::Mode::kValues);
  const Var x = tape.Constant(set.Inputs(rows));
  return words[0] == "svgp" ? Svgp(model, x, set.Targets(rows)) : Correlations(model, x);
}

}  // namespace
}  // namespace farpoint

int main(int argc, char** argv) {
  const auto members = farpoint::Run({argv + 1, argv + argc});
  if (!members.ok()) {
    std::cerr << members.status().message() << "\n";
    return 1;
  }
  std::cout << "{" << absl::StrJoin(*members, ",\n") << "}\n";
}
