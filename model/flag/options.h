// The flag's constants. A model stores those that prediction needs, so a change here leaves old
// files as they are.
#pragma once

namespace farpoint {

struct FlagOptions {
  // Training rows that are kept, and their values in all. Every row asked about is compared with
  // each, so these bound the time and the file.
  int most_points = 8192, most_values = 1 << 21;
  // Nearest points that a score averages over. One alone would be noisy.
  int neighbours = 5;
  // Whitening adds this share of the mean variance to each direction, or rounding noise along a
  // thin one would count as distance. The second is for the directions between neighbours.
  double softness = 0.05, local_softness = 0.02;
  // A distance means less where the data is sparse, so this share of the local scale is taken out.
  // Taking out all of it would let outliers in the training rows vouch for their surroundings.
  double locality = 0.7, image_locality = 0.5;
  // Squared distances are raised by this share of the median one, so that a repeated row has a log.
  double floor = 0.01;
  // Principal components that stand for an image.
  int image_components = 128;

  // The support layer: a GP layer that never sees the target. Its log variance adds a view of the
  // whole data to the neighbours' local one, and is weighted low as it misses fine structure.
  int inducing_points = 256;
  double jitter = 1e-6, layer_weight = 0.15;
  // The network's own log variance is blind along inputs that the target does not need, so it is
  // weighted lower still. Below the floor, a share of the kernel's variance, float32 cannot rank
  // it.
  double entropy_weight = 0.05, entropy_floor = 1e-4;
};

}  // namespace farpoint
