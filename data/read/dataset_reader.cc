#include "data/read/dataset_reader.h"

#include <limits>
#include <memory>
#include <utility>

namespace farpoint {

absl::StatusOr<Batch> ReadAll(RowReader& reader) {
  Batch batch;
  FARPOINT_RETURN_IF_ERROR(reader.Read(std::numeric_limits<size_t>::max(), batch));
  if (batch.inputs.size() == 0) return Invalid(reader.name(), " has no rows");
  return batch;
}

absl::StatusOr<Dataset> ReadDataset(const Paths& paths, const v1::Schema& schema,
                                    const ReadOptions& options) {
  FARPOINT_ASSIGN_OR_RETURN(const auto reader, RowReader::Open(paths, schema, options));
  FARPOINT_ASSIGN_OR_RETURN(Batch batch, ReadAll(*reader));
  return Dataset{schema, std::move(batch.inputs), std::move(batch.targets)};
}

}  // namespace farpoint
