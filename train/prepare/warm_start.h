// What a run with `--init` takes over from the older model.
#pragma once

#include "data/read/dataset_reader.h"
#include "model/features/training_set.h"
#include "train/options.h"

namespace farpoint {

// Has the new table read as the older model's was.
void InheritColumns(const v1::Model& init, ColumnOptions& columns);

// Asks for one run of a network like the older model's.
void InheritShape(const v1::Model& older, TrainOptions& options);

// Fails if the options or the `fresh` schema ask for a model of another shape.
absl::Status InheritOptions(const v1::Model& init, const v1::Schema& fresh, TrainOptions& options);

// The older model's schema, with the gaps that the new data allows.
v1::Schema InheritedSchema(const v1::Model& init, const v1::Schema& fresh);

// Gives a model from ResolveDefaults the older model's stages. Its noise starts no lower than that
// model's error on the new rows, since a target that has moved would otherwise wreck the first
// steps.
absl::Status InheritStages(const v1::Model& init, const TrainingSet& set, v1::Model& model);

}  // namespace farpoint
