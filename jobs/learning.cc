#include "jobs/learning.h"

#include <utility>

#include "train/train.h"

namespace farpoint {

absl::StatusOr<Learned> RunLearning(v1::Model model, const LearningRequest& request,
                                    const Callbacks& callbacks) {
  LearnJob job{.model = std::move(model),
               .keep_wild = request.keep_wild,
               .trust_labels = request.trust_labels,
               .threads = request.threads};
  FARPOINT_RETURN_IF_ERROR(CheckCanLearn(job.model));
  const v1::Schema& schema = job.model.schema();
  if (!request.data.empty()) {
    std::vector<std::string> notes;
    FARPOINT_ASSIGN_OR_RETURN(
        const auto reader,
        RowReader::Open(request.data, schema, UpdateReading(schema, request.group, request.read)));
    FARPOINT_ASSIGN_OR_RETURN(job.rows, ReadNewRows(*reader, schema, notes));
    for (const std::string& text : notes) callbacks.note(text);
  }
  if (!request.faults.empty()) {
    const ReadOptions read{.targets = ReadOptions::Targets::kIgnored,
                           .decimal = request.read.decimal,
                           .allow_missing = true,
                           .date_order = request.read.date_order};
    FARPOINT_ASSIGN_OR_RETURN(const auto reader, RowReader::Open(request.faults, schema, read));
    FARPOINT_ASSIGN_OR_RETURN(job.faults, ReadFaults(*reader));
  }
  TuneAllocatorForTraining();
  return Learn(std::move(job), callbacks);
}

absl::StatusOr<Selected> SelectRows(const Predictor& predictor, RowReader& reader, size_t count,
                                    ThreadPool& pool, const Note& note) {
  FARPOINT_ASSIGN_OR_RETURN(Selected selected, Select(predictor, reader, count, pool));
  for (const std::string& text : reader.Notes()) note(reader.name() + ": " + text);
  if (selected.bad_rows > 0) {
    note(absl::StrCat(reader.name(), ": left out ", Count(selected.bad_rows, "bad row"), "; see ",
                      selected.first_error));
  }
  if (selected.rows.size() < count) {
    note(absl::StrCat("found only ", Count(selected.rows.size(), "different row"), " to choose"));
  }
  return selected;
}

}  // namespace farpoint
