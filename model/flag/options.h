// The flag's constants. Those of fitting affect only new models, but `alarming` is read whenever a
// row is blamed.
#pragma once

namespace farpoint {

// A view's evidence is weight × surprise + prior, where its surprise is -log of the share of
// ordinary rows that score higher. It stands for the log-likelihood ratio of the faults that the
// view is meant for: gross and rare ones want a high weight and a low prior.
struct Weighting {
  double weight, prior;
};

struct FlagOptions {
  // Training rows that are kept, and their values in all. Every row asked about is compared with
  // each, so these bound the time and the file.
  int most_points = 8192, most_values = 1 << 21;
  // Learned rows that the relations take for further centres.
  unsigned most_centres = 256;
  // Nearest points that a score averages over. One alone would be noisy.
  int neighbours = 5;
  // Of their search; see simd::PointSet. With more dimensions an exact one costs more, and the next
  // nearest points are nearly as near. The calibration rows are searched for alike.
  double search_slack_per_dimension = 0.5, most_search_slack = 7;
  // Squared distances are raised by this share of the median one, so that a repeated row has a log.
  double floor = 0.01;

  // The scorers of a table. Plain kNN has a low weight and a high prior: it decides for mild
  // outliers, but its score grows slowly, since drift also raises it. The Mahalanobis scorers have
  // the reverse, so a broken relation counts only once it is gross.
  Weighting plain{0.25, 3.5}, whitened{0.75, 1.5}, relations{2, -4.5}, one_column{1.5, -2.5};
  Weighting range{0.75, 0}, rules{1, 2};
  // Of confirmed faults. The softness is the share of the mean variance that their direction adds.
  Weighting faults{0.5, 4};
  double fault_softness = 0.1;
  // About the evidence at which a row is flagged. Views beyond it all have a say in the blame.
  double alarming = 5;
  // Surprise is measured on contiguous folds, since in time order a row's neighbour vouches for it.
  // It is taken to rise in a line through the highest share of their scores.
  int folds = 5;
  double tail = 0.2;
  // Folds are added until this many rows or values have been scored.
  int reference_rows = 1500, reference_values = 1 << 18;

  // In a series, with r an input's variance between its stretches over that within them, it gets
  // slack (r - steady)² times its variance as room to wander, up to most_slack. Below `steady` it
  // gets none, which keeps its exact relations. A long history has seen more of where an input
  // goes, so past short_history rows that limit falls with their cube. Squared distances are raised
  // by at least series_floor.
  int stretches = 10;
  double slack = 1000, steady = 1, most_slack = 2000, short_history = 500, series_floor = 1e-4;
  // The most categories of a column that are told apart. A table past the second number of inputs
  // has too few points to show their relations, and gets one neighbours' view and its limits.
  int most_indicators = 32, wide = 1024;
  // A number is warped if one of its tails is this many times as long as the other. Warping the
  // others only adds the noise of their quantiles.
  double skew = 2;
  // Whitening adds this share of the mean variance to each direction, or rounding noise along a
  // thin one would count as distance. The second is for the directions between neighbours. An
  // embedding's thin directions are all noise.
  double softness = 0.05, local_softness = 0.02, embedding_softness = 1;
  // The variance allowed to a relation that always held, such as a sum: 0.0001 deviations, squared.
  double exactness = 1e-8;
  // A distance means less where the data is sparse, so this share of the local scale is taken out.
  // Taking out all of it would let outliers in the training rows vouch for their surroundings.
  double locality = 0.7, plain_locality = 0.4, reduced_locality = 0.5;
  // Principal components that stand for an image, and for an embedding.
  int image_components = 128, embedding_components = 256;

  // The support layer: a GP layer that never sees the target. It gives a guard its entropy. For
  // images its log variance adds a view of the whole data to the neighbours' local one.
  int inducing_points = 128, image_inducing_points = 256;
  double jitter = 1e-6, layer_weight = 0.15;
  // The network's own log variance is blind along inputs that the target does not need, so it is
  // weighted low, and lower beside views, whose scores lie closer together. Below the floor, a
  // share of the kernel's variance, float32 cannot rank it.
  double entropy_weight = 0.05, views_entropy_weight = 0.02, entropy_floor = 1e-4;
};

inline constexpr FlagOptions kFlagOptions;

}  // namespace farpoint
