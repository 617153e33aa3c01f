#include "model/likelihood/no_target.h"

#include "farpoint/rows.h"

namespace farpoint {
namespace {

class NoLikelihood : public Likelihood {
 public:
  const Traits& traits() const override { return traits_; }

  Var Expectation(const Network&, const Moments& f, const Matrix&, const Matrix&,
                  const Draws&) const override {
    return f.mean.tape().Constant(Scalar(0));
  }
  void Summarise(const FastMoments&, size_t, size_t, Latents&,
                 simd::Buffer<double>&) const override {}
  Matrix Residuals(const LabelledLatents&) const override { return {}; }
  std::string Refine(const LabelledLatents&, const LabelledLatents&, v1::Model&) const override {
    return "";
  }
  bool Predict(const v1::Model&, const Latents&, size_t, size_t, Predictions&) const override {
    return true;
  }
  ExplainedOutput ExplainedOutputOf(const Predictions&, size_t) const override {
    return {0, kMissing};
  }
  double LogDensity(const Predictions&, size_t, double) const override { return kMissing; }
  double Nonconformity(const Predictions&, size_t, double) const override { return kMissing; }
  std::vector<std::string_view> ScoreNames(const v1::Schema&) const override { return {}; }

 private:
  Traits traits_{.task = "guard"};
};

}  // namespace

const Likelihood& NoTarget() {
  static const auto* const kNoTarget = new NoLikelihood;
  return *kNoTarget;
}

}  // namespace farpoint
