#include "jobs/training.h"

#include <filesystem>
#include <utility>

#include "base/files.h"
#include "base/option_name.h"
#include "data/read/table_source.h"
#include "model/outputs/decisions.h"
#include "train/optimise/checkpoint.h"
#include "train/prepare/warm_start.h"

namespace farpoint {
namespace {

bool IsNpy(const std::string& path) { return path.ends_with(".npy") || path.ends_with(".npy.gz"); }

}  // namespace

bool TrainRequest::images() const {
  if (data.in_memory) return false;
  std::error_code absent;
  if (std::filesystem::is_directory(data.front(), absent)) return TableParts(data.front()).empty();
  const std::string& labels = options.columns.labels;
  return !labels.empty() && !IsNpy(labels) && !IsNpy(data.front());
}

absl::Status TrainRequest::Validate() const {
  if (images() && (!options.columns.targets.empty() || !options.columns.group.empty())) {
    return Invalid(OptionName("target") + " and " + OptionName("group") + " are for tables, and ",
                   options.columns.labels.empty()
                       ? std::string{FolderIsNoTable(data.front()).message()}
                       : data.name() + " is read as images");
  }
  for (const char* name : {"max_rows", "weight", "exposure"}) {
    if (images() && ChosenOptions(options).contains(name))
      return Invalid(OptionName(name) + " is for tables, not images");
  }

  return options.Validate();
}

absl::StatusOr<Dataset> TrainRequest::Read(const Note& note, TableReport* report) const {
  std::vector<std::string> notes;
  ColumnOptions columns = options.columns;
  if (options.max_rows) {
    columns.sampling = {static_cast<size_t>(*options.max_rows), options.seed,
                        options.split == v1::SPLIT_LAST};
  }
  absl::StatusOr<Dataset> dataset = images() ? ReadTrainingImages(data, columns.labels, notes)
                                             : ReadTrainingTable(data, columns, notes, report);
  for (const std::string& text : notes) note(text);
  return dataset;
}

absl::StatusOr<Trained> RunTraining(TrainRequest request, const Callbacks& callbacks,
                                    TableReport* report) {
  FARPOINT_RETURN_IF_ERROR(request.Validate());
  if (!callbacks.checkpoint.empty()) FARPOINT_RETURN_IF_ERROR(CheckWritable(callbacks.checkpoint));
  TrainJob job{.options = request.options, .init = std::move(request.init)};
  ColumnOptions& columns = request.options.columns;
  if (job.init) InheritColumns(*job.init, columns);
  if (const auto start = CheckpointStart(callbacks.checkpoint)) InheritColumns(*start, columns);

  TableReport own;
  FARPOINT_ASSIGN_OR_RETURN(job.data, request.Read(callbacks.note, report ? report : &own));
  job.origins = std::move((report ? *report : own).origins);
  job.keys = std::move((report ? *report : own).keys);
  for (const std::string& note : NotesOnUnusedColumns(own)) callbacks.note(note);
  if (!request.calibration.empty()) {
    const ReadOptions read{.labels = request.calibration_labels,
                           .decimal = columns.decimal,
                           .date_order = columns.date_order};
    FARPOINT_ASSIGN_OR_RETURN(job.calibration,
                              ReadDataset(request.calibration, job.data.schema, read));
  }
  PredictOptions defaults{.review_cost = request.options.review_cost};
  if (request.options.costs) {
    FARPOINT_ASSIGN_OR_RETURN(defaults.costs, ParseCosts(*request.options.costs));
  }
  FARPOINT_RETURN_IF_ERROR(StoreCosts(defaults, job.data.schema));  // A misspelt class fails early.
  TuneAllocatorForTraining();
  FARPOINT_ASSIGN_OR_RETURN(Trained trained, Train(std::move(job), callbacks));
  FARPOINT_RETURN_IF_ERROR(StoreCosts(defaults, *trained.model.mutable_schema()));
  return trained;
}

}  // namespace farpoint
