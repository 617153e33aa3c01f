#include "server/services.h"

#include <openssl/crypto.h>

#include <chrono>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "farpoint/v1/prediction.grpc.pb.h"
#include "inference/inference.grpc.pb.h"
#include "model/table/text.h"
#include "server/inference_codec.h"
#include "server/model_directory.h"

namespace farpoint::server {
namespace {

using grpc::ServerContext;

// A status travels in a header, and clients drop the call if the headers pass 8 KiB. Each byte of
// the message may take three there.
constexpr size_t kMaxStatusBytes = 2000;
constexpr const char* kNotRead = "/";  // No model has this name.

absl::Status Authenticate(const ServerContext& context, const std::string& token) {
  if (token.empty()) return absl::OkStatus();
  constexpr absl::string_view kScheme = "Bearer ";
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) {
    return absl::UnauthenticatedError(
        "the server needs a token; send the header \"authorization: Bearer TOKEN\"");
  }
  const absl::string_view given(header->second.data(), header->second.size());
  if (absl::StartsWithIgnoreCase(given, kScheme) && given.size() == kScheme.size() + token.size() &&
      CRYPTO_memcmp(given.data() + kScheme.size(), token.data(), token.size()) == 0) {
    return absl::OkStatus();
  }
  return absl::UnauthenticatedError("the bearer token is wrong");
}

// One request, from its token to its entry in the metrics.
class Call {
 public:
  Call(const Backend& backend, const ServerContext& context, Method method)
      : backend_(backend), context_(context), method_(method) {}

  // Runs `body` if the caller may, and reports how it went.
  template <typename Body>
  grpc::Status Run(const Body& body) {
    absl::Status status = Authenticate(context_, backend_.token);
    if (status.ok()) status = body();
    return Finish(status);
  }

  grpc::Status Finish(absl::Status status) const {
    (model_ ? model_->requests : backend_.unknown_model).Count(method_, status.code());
    if (status.ok()) return grpc::Status::OK;
    if (model_) {
      status =
          At(absl::StrCat("model ", Quote(model_->name), " version ", model_->version), status);
    }
    std::string message(status.message().substr(0, kMaxStatusBytes));
    while (!IsUtf8(message)) message.pop_back();
    return {static_cast<grpc::StatusCode>(status.code()), message};
  }

  // Settles the model that answers, and that the call counts for.
  absl::Status Choose(const Catalog& catalog, const std::string& name,
                      std::optional<int64_t> version) {
    FARPOINT_ASSIGN_OR_RETURN(model_, catalog.Find(name, version));
    return absl::OkStatus();
  }

  absl::Status Choose(const Catalog& catalog, const std::string& name, const std::string& version) {
    const std::optional<int64_t> number = ParseVersion(version);
    if (!number && !version.empty()) {
      return absl::NotFoundError("there is no version " + Quote(version) +
                                 "; versions are numbers");
    }
    return Choose(catalog, name, number);
  }

  const ServedModel& model() const { return *model_; }

  template <typename Request, typename Response>
  absl::Status Answer(const Request& request, Response& response) const {
    // A call may have waited for a thread until after its deadline.
    if (Late({})) return TooLate();
    return backend_.engine.Answer(
        model_, request, [this] { return Wanted(); }, response);
  }

 private:
  static absl::Status TooLate() { return absl::DeadlineExceededError("the deadline has passed"); }

  bool Late(std::chrono::milliseconds margin) const {
    return context_.deadline() - margin <= std::chrono::system_clock::now();
  }

  absl::Status Wanted() const {
    if (!context_.IsCancelled() && !Late({})) return absl::OkStatus();
    // A caller cancels at its deadline, which is a little before this side's copy of it.
    constexpr std::chrono::milliseconds kSkew{20};
    return Late(kSkew) ? TooLate() : absl::CancelledError("the call was cancelled");
  }

  const Backend& backend_;
  const ServerContext& context_;
  Method method_;
  ModelHandle model_;
};

template <typename Request>
std::optional<int64_t> VersionOf(const Request& request) {
  return request.has_version() ? std::optional(request.version()) : std::nullopt;
}

class PredictionService final : public v1::PredictionService::Service {
 public:
  explicit PredictionService(Backend backend)
      : backend_(std::move(backend)), streams_(backend_.max_streams) {}

  grpc::Status Predict(ServerContext* context, const v1::PredictRequest* request,
                       v1::PredictResponse* response) override {
    return Answer(*context, Method::kPredict, *request, *response);
  }

  // The next request is read only once the last reply has gone out, so a caller that stops reading
  // is held up by flow control. Meanwhile it holds no model and no share of the other limits.
  grpc::Status PredictStream(ServerContext* context,
                             grpc::ServerReaderWriter<v1::PredictStreamResponse,
                                                      v1::PredictStreamRequest>* stream) override {
    const Call opening(backend_, *context, Method::kPredictStream);
    if (const absl::Status status = Authenticate(*context, backend_.token); !status.ok()) {
      return opening.Finish(status);
    }
    const Budget::Share share(streams_, 1);
    if (!share.granted()) return opening.Finish(Busy(backend_.max_streams, "streams"));
    while (true) {
      v1::PredictStreamRequest in;
      v1::PredictStreamResponse out;
      // Read fails alike at the end and on a message that does not parse. Only parsing clears `in`.
      in.mutable_request()->set_model(kNotRead);
      if (!stream->Read(&in)) {
        if (in.request().model() == kNotRead) return grpc::Status::OK;
        return opening.Finish(Invalid("a message is not a valid PredictStreamRequest"));
      }
      grpc::Status status =
          Answer(*context, Method::kPredictStream, in.request(), *out.mutable_response());
      if (!status.ok()) return status;
      if (!stream->Write(out)) return grpc::Status::CANCELLED;
    }
  }

  grpc::Status GetModel(ServerContext* context, const v1::GetModelRequest* request,
                        v1::GetModelResponse* response) override {
    Call call(backend_, *context, Method::kGetModel);
    return call.Run([&] {
      const auto catalog = backend_.repository.catalog();
      FARPOINT_RETURN_IF_ERROR(call.Choose(*catalog, request->model(), VersionOf(*request)));
      response->set_model(call.model().name);
      response->set_version(call.model().version);
      for (const auto& entry : catalog->models.at(call.model().name).versions) {
        response->add_versions(entry.first);
      }
      *response->mutable_summary() = call.model().predictor->summary();
      return absl::OkStatus();
    });
  }

  grpc::Status ListModels(ServerContext* context, const v1::ListModelsRequest* /*request*/,
                          v1::ListModelsResponse* response) override {
    return Call(backend_, *context, Method::kListModels).Run([&] {
      const auto catalog = backend_.repository.catalog();
      for (const auto& [name, model] : catalog->models) {
        v1::ListedModel& listed = *response->add_models();
        listed.set_name(name);
        listed.set_default_version(model.default_version);
        for (const auto& entry : model.versions) listed.add_versions(entry.first);
      }
      return absl::OkStatus();
    });
  }

 private:
  grpc::Status Answer(const ServerContext& context, Method method,
                      const v1::PredictRequest& request, v1::PredictResponse& response) const {
    Call call(backend_, context, method);
    return call.Run([&] {
      FARPOINT_RETURN_IF_ERROR(
          call.Choose(*backend_.repository.catalog(), request.model(), VersionOf(request)));
      return call.Answer(request, response);
    });
  }

  const Backend backend_;
  Budget streams_;
};

class InferenceService final : public inference::GRPCInferenceService::Service {
 public:
  explicit InferenceService(Backend backend) : backend_(std::move(backend)) {}

  grpc::Status ServerLive(ServerContext* /*context*/,
                          const inference::ServerLiveRequest* /*request*/,
                          inference::ServerLiveResponse* response) override {
    response->set_live(true);
    return grpc::Status::OK;
  }

  grpc::Status ServerReady(ServerContext* /*context*/,
                           const inference::ServerReadyRequest* /*request*/,
                           inference::ServerReadyResponse* response) override {
    response->set_ready(backend_.ready());
    return grpc::Status::OK;
  }

  grpc::Status ModelReady(ServerContext* context, const inference::ModelReadyRequest* request,
                          inference::ModelReadyResponse* response) override {
    Call call(backend_, *context, Method::kModelReady);
    return call.Run([&] {
      response->set_ready(
          call.Choose(*backend_.repository.catalog(), request->name(), request->version()).ok());
      return absl::OkStatus();
    });
  }

  grpc::Status ServerMetadata(ServerContext* context,
                              const inference::ServerMetadataRequest* /*request*/,
                              inference::ServerMetadataResponse* response) override {
    return Call(backend_, *context, Method::kServerMetadata).Run([&] {
      response->set_name("farpoint");
      response->set_version(FARPOINT_VERSION);
      return absl::OkStatus();
    });
  }

  grpc::Status ModelMetadata(ServerContext* context, const inference::ModelMetadataRequest* request,
                             inference::ModelMetadataResponse* response) override {
    Call call(backend_, *context, Method::kModelMetadata);
    return call.Run([&] {
      const auto catalog = backend_.repository.catalog();
      FARPOINT_RETURN_IF_ERROR(call.Choose(*catalog, request->name(), request->version()));
      response->set_name(call.model().name);
      response->set_platform("farpoint");
      for (const auto& entry : catalog->models.at(call.model().name).versions) {
        response->add_versions(std::to_string(entry.first));
      }
      return DescribeTensors(call.model(), *response);
    });
  }

  grpc::Status ModelInfer(ServerContext* context, const inference::ModelInferRequest* request,
                          inference::ModelInferResponse* response) override {
    Call call(backend_, *context, Method::kModelInfer);
    return call.Run([&] {
      FARPOINT_RETURN_IF_ERROR(call.Choose(*backend_.repository.catalog(), request->model_name(),
                                           request->model_version()));
      return call.Answer(*request, *response);
    });
  }

 private:
  const Backend backend_;
};

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> MakeServices(const Backend& backend) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  services.push_back(std::make_unique<PredictionService>(backend));
  services.push_back(std::make_unique<InferenceService>(backend));
  return services;
}

}  // namespace farpoint::server
