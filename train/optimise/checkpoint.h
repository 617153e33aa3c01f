#pragma once

#include <string>

#include "farpoint/v1/checkpoint.pb.h"
#include "train/prepare/split.h"
#include "train/train.h"

namespace farpoint {

// The checkpoint at `path`, or one without starts if there is no such file. It is an error if the
// file is that of another job.
absl::StatusOr<v1::TrainingCheckpoint> OpenCheckpoint(const std::string& path, const TrainJob& job);

// The model that the run at `path` began with, if there is such a run. Its table is to be read as
// it was then.
std::optional<v1::Model> CheckpointStart(const std::string& path);

absl::Status SaveCheckpoint(const v1::TrainingCheckpoint& checkpoint, const std::string& path,
                            const Access& sources = {});

void StoreSplit(const Split& split, v1::TrainingCheckpoint& checkpoint);
// For an opened checkpoint, whose job has `rows`.
Split StoredSplit(const v1::TrainingCheckpoint& checkpoint, size_t rows);

}  // namespace farpoint
