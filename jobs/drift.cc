#include "jobs/drift.h"

#include <algorithm>

#include "base/option_name.h"
#include "jobs/drift_parts.h"
#include "model/store/shapes.h"

namespace farpoint {
namespace {

absl::StatusOr<Indices> IgnoredFeatures(const v1::Schema& schema,
                                        const std::vector<std::string>& names) {
  const ColumnIndex inputs(FeatureNames(schema));
  Indices ignored;
  for (const std::string& name : names) {
    const std::vector<size_t> found = inputs.Candidates(name);
    if (found.size() != 1) {
      return Invalid(OptionName("ignore"), " names ", Quote(name),
                     ", which is not one of the model's inputs: ", QuoteList(FeatureNames(schema)));
    }
    ignored = Union(ignored, found);
  }
  if (!ignored.empty() && ignored.size() == schema.features_size())
    return Invalid(OptionName("ignore"), " leaves no column to compare");
  return ignored;
}

absl::Status Stream(const Predictor& predictor, RowReader& reader, const DriftRequest& request,
                    DriftCheck& check, const Note& note) {
  const PredictOptions options{.allow_missing = request.allow_missing};
  ThreadPool pool(request.threads);
  // Wide rows go in smaller batches, so that memory is bounded whatever the model.
  const size_t batch_rows = BatchRows(predictor.schema(), {}, 4096);
  size_t rows = 0, unread = 0, bad = 0;
  std::string first_error;
  while (true) {
    Batch batch;
    FARPOINT_RETURN_IF_ERROR(reader.Read(batch_rows, batch));
    if (batch.inputs.size() == 0) break;
    FARPOINT_ASSIGN_OR_RETURN(const Predictions answers,
                              predictor.Predict(batch.inputs, options, &pool));
    FARPOINT_RETURN_IF_ERROR(At(reader.name(), check.Add(batch, answers)));
    rows += answers.rows;
    unread += batch.inputs.errors.size();
    for (const std::string& why : answers.error) {
      if (!why.empty() && bad++ == 0) first_error = why;
    }
  }
  if (unread == rows && !request.summarise) {
    return rows == 0 ? Invalid(reader.name(), " has no rows")
                     : Invalid(reader.name(), ": no row could be read; see ", first_error);
  }
  for (const std::string& text : reader.Notes()) note(reader.name() + ": " + text);
  if (bad > 0) {
    note(absl::StrCat(
        reader.name(), ": ", bad, " of ", Count(rows, "row"), " could not be answered",
        request.ignore.empty() ? ", and count as flagged" : "", "; see ", first_error));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<DriftCheck>> CheckDrift(const Predictor& predictor,
                                                       const std::string& name,
                                                       DriftRequest request, const Note& note) {
  const v1::Model& model = predictor.model();
  if (!model.has_calibration() && model.profile().features().empty()) {
    return Invalid(name, " has neither a calibration nor a profile of its inputs to ",
                   "compare rows with; give it the first with farpoint calibrate");
  }
  if (const std::string lack = Shortcoming(model); !lack.empty()) note(lack);

  const Grouping grouping(request.by, model.schema(), request.read.date_order);
  request.read.keep = KeptForDrift(model.schema(), grouping);
  request.read.kept_dates = grouping.time_column();
  FARPOINT_ASSIGN_OR_RETURN(const Indices ignored, IgnoredFeatures(model.schema(), request.ignore));
  if (!ignored.empty()) {
    note("the flag looks at every column, so with " + OptionName("ignore") +
         " only single columns are tested");
  }
  auto check = std::make_unique<DriftCheck>(predictor, grouping, ignored);
  if (request.merge) {
    FARPOINT_RETURN_IF_ERROR(MergeSummaries(predictor, request, *check));
    return check;
  }
  FARPOINT_ASSIGN_OR_RETURN(const auto reader,
                            RowReader::Open(request.data, model.schema(), request.read));
  FARPOINT_RETURN_IF_ERROR(Stream(predictor, *reader, request, *check, note));
  return check;
}

}  // namespace farpoint
