// A kind of feature fits and applies itself. Each has a file here and a line in KindOf. Gaps,
// effects and standardisation are the same for all, and are the Encoder's.
#pragma once

#include <span>
#include <string>

#include "farpoint/v1/features.pb.h"
#include "farpoint/v1/schema.pb.h"

namespace farpoint {

struct EncodingOptions {
  bool warp = true;            // Skewed numbers are warped towards a Gaussian.
  bool time = true;            // Timestamps give inputs.
  bool gap_indicators = true;  // A column with many gaps gets an input that marks them.
  // The most categories of a column that get an input each; the commonest do.
  int most_indicators = 8;
  bool exposure = false;  // The exposure is an input like any other number.

  // As the papers have it: numbers as they are, and an input for every category.
  static EncodingOptions Plain() {
    return {.warp = false, .gap_indicators = false, .most_indicators = 1 << 30};
  }
};

// A feature, and how a model encodes it.
struct Encoded {
  const v1::Feature& feature;
  const v1::FeatureEncoding& encoding;
};

class FeatureKind {
 public:
  virtual ~FeatureKind() = default;

  // Sets the encoding's kind from the feature's training values, which are in ascending order and
  // without gaps.
  virtual void Fit(const v1::Feature& feature, std::span<const double> values,
                   const EncodingOptions& options, v1::FeatureEncoding& encoding) const = 0;

  // Whether a stored encoding is one of this kind, and safe to apply.
  virtual bool IsValid(const Encoded& encoded) const = 0;

  // What it does to the values, in a few words, if that is worth a remark.
  virtual std::string Describe(const v1::FeatureEncoding&) const { return ""; }

  virtual int Inputs(const v1::FeatureEncoding& encoding) const = 0;
  // Whether they are to have a unit variance, or only a zero mean.
  virtual bool scaled() const { return true; }
  // Writes them for a value that is no gap.
  virtual void Apply(const Encoded& encoded, double value, double* inputs) const = 0;

  // A factor is something about the value that may have an effect of its own on the target.
  virtual int factors() const { return 1; }
  virtual double Factor(const Encoded&, int /*factor*/, double value) const { return value; }
};

const FeatureKind& KindOf(const v1::Feature& feature);

// Writes the kind's inputs and then the effects of `fold`, before standardisation, for a value that
// is no gap. An unseen category leaves the kind's inputs as they are.
void RawInputs(const Encoded& encoded, double value, int fold, double* inputs);

const FeatureKind& NumberKind();
const FeatureKind& CategoryKind();
const FeatureKind& TimestampKind();

// A monotone map of ascending values to about a standard Gaussian, with knots from z = -reach to
// reach.
v1::PiecewiseLinear NormalScores(std::span<const double> sorted, double reach);

}  // namespace farpoint
