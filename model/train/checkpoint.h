#pragma once

#include <cstdint>
#include <string>

#include "farpoint/v1/checkpoint.pb.h"
#include "model/train/options.h"

namespace farpoint {

// Tells one job from another by what the user chose. Defaults are left out, as they may change from
// release to release, and so is what only matters after the last step.
uint32_t JobIdentity(uint32_t data_hash, const TrainOptions& options);

// The checkpoint at `path`, or one without starts if there is no such file. It is an error if the
// file is that of another job.
absl::StatusOr<v1::TrainingCheckpoint> OpenCheckpoint(const std::string& path, uint32_t job,
                                                      const v1::Schema& schema);

absl::Status SaveCheckpoint(const v1::TrainingCheckpoint& checkpoint, const std::string& path);

}  // namespace farpoint
