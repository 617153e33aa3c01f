#include "server/core/call.h"

#include <new>

#include "data/table/text.h"
#include "server/core/feedback.h"
#include "server/repository/model_directory.h"

namespace farpoint::server {
namespace {

// A gRPC status travels in a header, and clients drop the call if the headers pass 8 KiB. Each byte
// of the message may take three there.
constexpr size_t kMaxStatusBytes = 2000;
// Of a description: the message, its JSON values, and its bytes.
constexpr size_t kSummaryCopies = 4;

template <typename Request>
std::optional<int64_t> VersionOf(const Request& request) {
  return request.has_version() ? std::optional(request.version()) : std::nullopt;
}

absl::Status Reordered() {
  return Invalid(
      "an earlier version had its features in another order, so values without names could be "
      "misread; name the columns, or pin the version");
}

}  // namespace

absl::Status Backend::Admit(const std::string& peer,
                            std::optional<std::string_view> authorization) const {
  FARPOINT_RETURN_IF_ERROR(secrets.Authenticate(authorization));
  connections.MarkAuthenticated(peer);
  return absl::OkStatus();
}

absl::Status Call::Run(const std::function<absl::Status()>& body) {
  try {
    return Finish(body());
  } catch (const std::bad_alloc&) {
    return Finish(Busy("memory, which is less than --max-memory"));
  }
}

absl::Status Call::Finish(absl::Status status) const {
  if (method_) (model_ ? model_->requests : backend_.unknown_model).Count(*method_, status.code());
  if (status.ok()) return status;
  if (model_) {
    status = At(absl::StrCat("model ", Quote(model_->name), " version ", model_->version), status);
  }
  std::string message(status.message().substr(0, kMaxStatusBytes));
  while (!IsUtf8(message)) message.pop_back();
  return {status.code(), message};
}

absl::Status Call::Route(const Catalog& catalog, const std::string& name,
                         std::optional<int64_t> version) {
  FARPOINT_ASSIGN_OR_RETURN(model_, catalog.Find(name, version));
  return absl::OkStatus();
}

absl::Status Call::Route(const Catalog& catalog, const std::string& name,
                         const std::string& version) {
  const std::optional<int64_t> number = ParseVersion(version);
  if (!number && !version.empty()) return NoSuchVersion(version);
  return Route(catalog, name, number);
}

template <typename Request, typename Version, typename Response>
absl::Status Call::Answer(const std::string& name, const Version& version, const Request& request,
                          Response& response) {
  bool reordered = false;
  {
    const auto catalog = backend_.repository.catalog();  // It holds every model, so it goes soon.
    FARPOINT_RETURN_IF_ERROR(Route(*catalog, name, version));
    reordered = version == Version() && catalog->models.at(name).reordered;
  }
  if (reordered && IsPositional(request, model_->predictor->schema())) return Reordered();
  if (caller_.deadline <= std::chrono::system_clock::now()) return CheckCancelled();
  return backend_.engine.Answer(
      model_, request, [this] { return CheckCancelled(); }, memory_, response);
}

absl::Status Call::CheckCancelled() const {
  const auto now = std::chrono::system_clock::now();
  if (now < caller_.deadline && !caller_.gone()) return absl::OkStatus();
  // A caller cancels at its deadline, which is a little before this side's copy of it.
  constexpr std::chrono::milliseconds kSkew{20};
  return now + kSkew >= caller_.deadline ? absl::DeadlineExceededError("the deadline has passed")
                                         : absl::CancelledError("the call was cancelled");
}

absl::Status Call::Serve(const v1::PredictRequest& request, v1::PredictResponse& response) {
  return Answer(request.model(), VersionOf(request), request, response);
}

absl::Status Call::Serve(const v1::PredictRequest& request, JsonPredictions& response) {
  return Answer(request.model(), VersionOf(request), request, response);
}

absl::Status Call::Serve(v1::FeedbackRequest& request, v1::FeedbackResponse& response) {
  v1::PredictRequest rows;
  rows.set_model(request.model());
  if (request.has_version()) rows.set_version(request.version());
  rows.mutable_rows()->Swap(request.mutable_rows());
  rows.mutable_columns()->Swap(request.mutable_columns());
  if (request.has_packed()) rows.mutable_packed()->Swap(request.mutable_packed());
  rows.set_allow_missing(request.allow_missing());
  return Serve(rows, request.targets(), response);
}

absl::Status Call::Serve(v1::PredictRequest& request, const TargetColumns& targets,
                         v1::FeedbackResponse& response) {
  const auto catalog = backend_.repository.catalog();
  FARPOINT_RETURN_IF_ERROR(Route(*catalog, request.model(), VersionOf(request)));
  const Catalog::Model& loaded = catalog->models.at(model_->name);
  if (const v1::Schema& schema = model_->predictor->schema(); IsPositional(request, schema)) {
    if (loaded.reordered && !request.has_version()) return Reordered();
    // The other versions may have another order.
    for (const v1::Feature& feature : schema.features()) request.add_columns(feature.name());
  }
  response.set_model(model_->name);
  response.set_version(model_->version);
  for (const auto& entry : loaded.versions) {
    const ModelHandle& model = entry.second;
    if (request.has_version() && model != model_) continue;
    FARPOINT_RETURN_IF_ERROR(CheckCancelled());
    v1::VersionScores& scores = *response.add_scores();
    const auto score = [&](const Query& query, const Predictions& predictions) -> absl::Status {
      FARPOINT_ASSIGN_OR_RETURN(const Rows truth, DecodeTargets(query, targets));
      scores = ScoreRows(query, predictions, truth,
                         model == model_ ? response.mutable_errors() : nullptr);
      return absl::OkStatus();
    };
    MemoryBudget::Share working(backend_.memory);
    absl::Status status = backend_.engine.Run(
        model, request, ReplyForm::kColumns, [this] { return CheckCancelled(); }, working, score);
    // A staged version that needs other columns must not keep the default from being scored.
    if (!status.ok() && (model == model_ || !absl::IsInvalidArgument(status))) return status;
    scores.set_version(model->version);
    scores.set_checksum(model->predictor->summary().checksum());
    scores.set_error(std::string{status.message()});
  }
  FARPOINT_RETURN_IF_ERROR(memory_.Hold(kSummaryCopies * response.SpaceUsedLong()));
  // Only now, so that a request that failed can be sent again without counting twice.
  for (const v1::VersionScores& scores : response.scores()) {
    loaded.versions.at(scores.version())->answers.Record(scores);
  }
  return absl::OkStatus();
}

absl::Status Call::Serve(const v1::GetModelRequest& request, v1::GetModelResponse& response) {
  const auto catalog = backend_.repository.catalog();
  FARPOINT_RETURN_IF_ERROR(Route(*catalog, request.model(), VersionOf(request)));
  FARPOINT_RETURN_IF_ERROR(memory_.Hold(kSummaryCopies * model_->summary_bytes));
  response.set_model(model_->name);
  response.set_version(model_->version);
  for (const auto& entry : catalog->models.at(model_->name).versions) {
    response.add_versions(entry.first);
  }
  response.set_logs_rows(!backend_.options.log_rows.empty());
  *response.mutable_summary() = model_->predictor->summary();
  return absl::OkStatus();
}

absl::Status Call::Serve(const v1::ListModelsRequest& /*request*/,
                         v1::ListModelsResponse& response) {
  const auto catalog = backend_.repository.catalog();
  for (const auto& [name, model] : catalog->models) {
    v1::ListedModel& listed = *response.add_models();
    listed.set_name(name);
    listed.set_default_version(model.default_version);
    for (const auto& entry : model.versions) listed.add_versions(entry.first);
  }
  return memory_.Hold(kSummaryCopies * response.SpaceUsedLong());
}

absl::Status Call::Serve(const inference::ServerMetadataRequest& /*request*/,
                         inference::ServerMetadataResponse& response) {
  response.set_name("farpoint");
  response.set_version(FARPOINT_VERSION);
  return absl::OkStatus();
}

absl::Status Call::Serve(const inference::ModelReadyRequest& request,
                         inference::ModelReadyResponse& response) {
  response.set_ready(Route(*backend_.repository.catalog(), request.name(), request.version()).ok());
  return absl::OkStatus();
}

absl::Status Call::Serve(const inference::ModelMetadataRequest& request,
                         inference::ModelMetadataResponse& response) {
  const auto catalog = backend_.repository.catalog();
  FARPOINT_RETURN_IF_ERROR(Route(*catalog, request.name(), request.version()));
  response.set_name(model_->name);
  response.set_platform("farpoint");
  for (const auto& entry : catalog->models.at(model_->name).versions) {
    response.add_versions(std::to_string(entry.first));
  }
  FARPOINT_RETURN_IF_ERROR(DescribeTensors(*model_, response));
  return memory_.Hold(kSummaryCopies * response.SpaceUsedLong());
}

absl::Status Call::Serve(const inference::ModelInferRequest& request,
                         inference::ModelInferResponse& response) {
  return Answer(request.model_name(), request.model_version(), request, response);
}

}  // namespace farpoint::server
