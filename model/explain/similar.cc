#include "model/explain/similar.h"

#include "base/option_name.h"
#include "model/gp/tensors.h"

namespace farpoint {
namespace {

std::vector<int> NumberedRows(const v1::KeptRows& kept) {
  std::vector<int> rows;
  for (int i = 0; i < kept.numbers_size(); ++i) {
    if (kept.numbers(i) > 0) rows.push_back(i);
  }
  return rows;
}

}  // namespace

absl::Status CheckKeptRows(const v1::Model& model, const std::string& what) {
  if (model.has_kept_rows()) return absl::OkStatus();
  return Invalid(what, " needs training rows, and this model holds none; ",
                 model.schema().has_image()
                     ? "a model of images never does, so train on their embeddings"
                     : absl::StrCat("train it again, without ", OptionName("memory", "0"), " or ",
                                    OptionName("ood_score", "entropy")));
}

absl::Status SimilarRows::Check(const v1::Model& model, int count) {
  if (count < 0 || count > kMostRows) {
    return Invalid("the number of similar rows lies between 0 and ", kMostRows);
  }
  return count == 0 ? absl::OkStatus() : CheckKeptRows(model, OptionName("similar"));
}

SimilarRows::SimilarRows(const v1::Model& model, const Encoder& encoder)
    : model_(model), rows_(NumberedRows(model.kept_rows())), points_(ViewOf(Points(encoder))) {}

void SimilarRows::Weigh(std::span<const double> inputs, std::span<float> point) const {
  const auto& weights = model_.memory().weights().values();
  for (int i = 0; i < inputs.size(); ++i) {
    point[i] = static_cast<float>(weights.empty() ? inputs[i] : inputs[i] * weights[i]);
  }
}

MatrixOf<float> SimilarRows::Points(const Encoder& encoder) const {
  MatrixOf<float> points(rows_.size(), encoder.inputs());
  std::vector<double> inputs(encoder.inputs());
  for (size_t i = 0; i < rows_.size(); ++i) {
    encoder.Encode(RowOf(ViewOf(model_.kept_rows().inputs()), rows_[i]), inputs);
    Weigh(inputs, RowOf(Into(points), i));
  }
  return points;
}

void SimilarRows::Write(std::span<const double> inputs, size_t at, Predictions& out,
                        Scratch& scratch) const {
  const v1::KeptRows& kept = model_.kept_rows();
  scratch.query.resize(inputs.size());
  Weigh(inputs, scratch.query);
  size_t i = at * out.options.similar;
  scratch.nearest.resize(out.options.similar);
  points_.Nearest({scratch.query.data(), 1, inputs.size()},
                  {scratch.nearest.data(), 1, scratch.nearest.size()});
  for (const simd::Neighbour& near : scratch.nearest) {
    if (!near.found()) break;
    const int row = rows_[near.index];
    if (kept.targets().columns() > 0) out.similar_targets[i] = ViewOf(kept.targets())(row, 0);
    out.similar_rows[i++] = static_cast<double>(kept.numbers(row));
  }
}

}  // namespace farpoint
