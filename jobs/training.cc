#include "jobs/training.h"

#include <filesystem>
#include <utility>

#include "base/range.h"
#include "data/read/table_source.h"
#include "train/optimise/checkpoint.h"
#include "train/prepare/warm_start.h"

namespace farpoint {
namespace {

bool IsNpy(const std::string& path) { return path.ends_with(".npy") || path.ends_with(".npy.gz"); }

}  // namespace

bool TrainingRequest::images() const {
  if (data.in_memory) return false;
  std::error_code absent;
  if (std::filesystem::is_directory(data.front(), absent))
    return ParquetParts(data.front()).empty();
  return !labels.empty() && !IsNpy(labels) && !IsNpy(data.front());
}

absl::Status TrainingRequest::Validate() const {
  if (images() && (!columns.targets.empty() || !columns.group.empty())) {
    return Invalid("--target and --group are for tables, and ",
                   labels.empty() ? std::string{FolderIsNoTable(data.front()).message()}
                                  : data.name() + " is read as images");
  }
  if (images() && max_rows) return Invalid("--max-rows is for tables, not images");
  FARPOINT_RETURN_IF_ERROR(CheckRange("--max-rows", max_rows, 10, 1'000'000'000));
  return options.Validate();
}

absl::StatusOr<Dataset> TrainingRequest::Read(const Note& note, TableReport* report) const {
  std::vector<std::string> notes;
  ColumnOptions labelled = columns;
  labelled.labels = labels;
  if (max_rows) {
    labelled.sampling = {static_cast<size_t>(*max_rows), options.seed, options.split == "last"};
  }
  absl::StatusOr<Dataset> dataset = images() ? ReadTrainingImages(data, labels, notes)
                                             : ReadTrainingTable(data, labelled, notes, report);
  for (const std::string& text : notes) note(text);
  return dataset;
}

absl::StatusOr<TrainJob> ReadJob(TrainingRequest request, TrainingExtras extras, const Note& note,
                                 TableReport& report) {
  const ReadOptions read{.labels = extras.calibration_labels,
                         .decimal = request.columns.decimal,
                         .date_order = request.columns.date_order};
  TrainJob job{.options = request.options, .init = std::move(extras.init)};
  if (job.init) {
    InheritColumns(*job.init, request.columns);
    if (!extras.chose_ood_score) job.options.ood_score = job.init->ood_score().kind();
  }
  request.columns.as_format_1 |= IsCheckpointOfFormat1(extras.checkpoint);
  FARPOINT_ASSIGN_OR_RETURN(job.data, request.Read(note, &report));
  job.origins = std::move(report.origins);
  if (!extras.calibration.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(job.calibration,
                              ReadDataset(extras.calibration, job.data.schema, read));
  }
  return job;
}

}  // namespace farpoint
