#include "server/http/api.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "data/table/text.h"
#include "server/codec/inflate.h"
#include "server/codec/json.h"
#include "server/codec/native_json.h"
#include "server/http/inference_rest.h"
#include "server/http/metrics_site.h"

namespace farpoint::server {

extern const char* const kOpenApi;  // openapi.json

namespace {

using HttpReply = absl::StatusOr<HttpResponse>;

// A path, such as /v2/models/NAME/versions/VERSION/infer.
struct Path {
  std::string pattern;  // With * for NAME and any version: /v2/models/*/infer.
  std::string model, version;
};

struct Request {
  const HttpHead& head;
  const Path& path;
  std::string body;
};

std::string PercentDecoded(const std::string& text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = text[i];
    if (byte == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 3], byte, 16).ptr == &text[i + 3]) {
      i += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

Path ParsePath(std::string text) {
  // Some tools escape the colon.
  std::string verb;
  for (const std::string name : {"predict", "feedback"}) {
    for (const std::string colon : {":", "%3A", "%3a"}) {
      if (!verb.empty() || !text.ends_with(colon + name)) continue;
      text.resize(text.size() - colon.size() - name.size());
      verb = ":" + name;
    }
  }
  std::vector<std::string> parts = absl::StrSplit(text, '/', absl::SkipEmpty());
  Path path;
  if (parts.size() >= 3 && parts[1] == "models") {
    path.model = PercentDecoded(std::exchange(parts[2], "*"));
    if (parts.size() >= 5 && parts[3] == "versions") {
      path.version = parts[4];
      parts.erase(parts.begin() + 3, parts.begin() + 5);
    }
  }
  for (const std::string& part : parts) path.pattern += "/" + part;
  path.pattern += verb;
  return path;
}

HttpResponse JsonResponse(const Json& value, int status = 200) {
  return {status, Dump(value) + "\n"};
}

template <typename Message>
absl::StatusOr<Message> Naming(const Path& path) {
  Message message;
  message.set_model(path.model);
  if (path.version.empty()) return message;
  const std::optional<int64_t> version = ParseVersion(path.version);
  if (!version) return NoSuchVersion(path.version);
  message.set_version(*version);
  return message;
}

template <typename Response, typename Message>
HttpReply Describe(Call& call, const Message& message) {
  Response response;
  FARPOINT_RETURN_IF_ERROR(call.Serve(message, response));
  return JsonResponse(ToJson(response));
}

absl::StatusOr<v1::PredictRequest> ReadBody(Call& call, Request& request, TargetColumns* targets) {
  FARPOINT_ASSIGN_OR_RETURN(auto message, Naming<v1::PredictRequest>(request.path));
  const v1::PredictRequest named = message;
  FARPOINT_RETURN_IF_ERROR(
      ReadJsonRequest(std::move(request.body), call.memory(), message, targets));
  if (named.has_version() && message.version() != named.version()) {
    return Invalid("\"version\" is ", message.version(), ", but the path has ", named.version());
  }
  return message;
}

HttpReply Predict(Call& call, Request& request) {
  FARPOINT_ASSIGN_OR_RETURN(const v1::PredictRequest message, ReadBody(call, request, nullptr));
  JsonPredictions response;
  FARPOINT_RETURN_IF_ERROR(call.Serve(message, response));
  return HttpResponse{.body = std::move(response.text)};
}

HttpReply Feedback(Call& call, Request& request) {
  TargetColumns targets;
  FARPOINT_ASSIGN_OR_RETURN(v1::PredictRequest message, ReadBody(call, request, &targets));
  message.clear_interval_level();  // The metrics count the 95% interval.
  v1::FeedbackResponse response;
  FARPOINT_RETURN_IF_ERROR(call.Serve(message, targets, response));
  return JsonResponse(ToJson(response));
}

HttpReply GetModel(Call& call, Request& request) {
  FARPOINT_ASSIGN_OR_RETURN(const auto message, Naming<v1::GetModelRequest>(request.path));
  return Describe<v1::GetModelResponse>(call, message);
}

HttpReply ListModels(Call& call, Request& /*request*/) {
  return Describe<v1::ListModelsResponse>(call, v1::ListModelsRequest());
}

HttpReply ServerMetadata(Call& call, Request& /*request*/) {
  inference::ServerMetadataResponse response;
  response.add_extensions("binary_tensor_data");
  FARPOINT_RETURN_IF_ERROR(call.Serve(inference::ServerMetadataRequest(), response));
  return JsonResponse(ToJson(response));
}

HttpReply ModelMetadata(Call& call, Request& request) {
  inference::ModelMetadataRequest message;
  message.set_name(request.path.model);
  message.set_version(request.path.version);
  return Describe<inference::ModelMetadataResponse>(call, message);
}

HttpReply ModelReady(Call& call, Request& request) {
  inference::ModelReadyRequest message;
  inference::ModelReadyResponse response;
  message.set_name(request.path.model);
  message.set_version(request.path.version);
  FARPOINT_RETURN_IF_ERROR(call.Serve(message, response));
  return JsonResponse({{"name", message.name()}, {"ready", response.ready()}},
                      response.ready() ? 200 : 404);
}

HttpReply ModelInfer(Call& call, Request& request) {
  inference::ModelInferRequest message;
  inference::ModelInferResponse response;
  message.set_model_name(request.path.model);
  message.set_model_version(request.path.version);
  FARPOINT_ASSIGN_OR_RETURN(
      const BinaryOutputs binary,
      ReadInferRequest(request.head, std::exchange(request.body, {}), call.memory(), message));
  FARPOINT_RETURN_IF_ERROR(call.Serve(message, response));
  return WriteInferResponse(response, binary, call.memory());
}

HttpReply Live(Call& /*call*/, Request& /*request*/) { return JsonResponse({{"live", true}}); }

HttpReply Ready(Call& call, Request& /*request*/) {
  const bool ready = call.backend().ready();
  return JsonResponse({{"ready", ready}}, ready ? 200 : 503);
}

HttpReply OpenApi(Call& /*call*/, Request& /*request*/) { return HttpResponse{.body = kOpenApi}; }

HttpReply Metrics(Call& call, Request& request) {
  FARPOINT_RETURN_IF_ERROR(
      call.backend().secrets.Authenticate(request.head.header("authorization")));
  return MetricsPage(call.backend(), /*authenticated=*/true, call.memory());
}

struct Endpoint {
  const char* method;
  const char* pattern;
  std::optional<Method> counted;  // As the gRPC method that it mirrors. These need the token.
  HttpReply (*answer)(Call&, Request&);
};

constexpr std::array<Endpoint, 12> kEndpoints = {{
    {"POST", "/v1/models/*:predict", Method::kPredict, Predict},
    {"POST", "/v1/models/*:feedback", Method::kFeedback, Feedback},
    {"GET", "/v1/models/*", Method::kGetModel, GetModel},
    {"GET", "/v1/models", Method::kListModels, ListModels},
    {"POST", "/v2/models/*/infer", Method::kModelInfer, ModelInfer},
    {"GET", "/v2/models/*/ready", Method::kModelReady, ModelReady},
    {"GET", "/v2/models/*", Method::kModelMetadata, ModelMetadata},
    {"GET", "/v2", Method::kServerMetadata, ServerMetadata},
    {"GET", "/v2/health/live", std::nullopt, Live},
    {"GET", "/v2/health/ready", std::nullopt, Ready},
    {"GET", "/metrics", std::nullopt, Metrics},
    {"GET", "/openapi.json", std::nullopt, OpenApi},
}};

absl::StatusOr<Caller> CallerOf(const HttpHead& head) {
  Caller caller{.gone = head.gone};
  const std::optional<std::string_view> timeout = head.header("request-timeout");
  if (!timeout) return caller;
  double seconds = 0;
  if (!absl::SimpleAtod(std::string(*timeout), &seconds) || !(seconds > 0 && seconds < 1e9)) {
    return Invalid("the header Request-Timeout is ", Quote(*timeout), "; give a number of seconds");
  }
  using WallClock = std::chrono::system_clock;
  caller.deadline =
      WallClock::now() + std::chrono::duration_cast<WallClock::duration>(Seconds(seconds));
  return caller;
}

HttpRoute Route(const Backend& backend, const HttpHead& head, MemoryBudget::Share& memory) {
  Path path = ParsePath(head.path());
  const auto* endpoint = std::ranges::find_if(
      kEndpoints, [&](const Endpoint& other) { return path.pattern == other.pattern; });
  if (endpoint == kEndpoints.end()) {
    return HttpError(404, "there is nothing at " + Quote(head.path()) +
                              "; see /v1/models, and /openapi.json for all paths");
  }
  if (head.method != endpoint->method) {
    HttpResponse response =
        HttpError(405, absl::StrCat(Quote(head.path()), " takes ", endpoint->method));
    response.headers.emplace_back("Allow", endpoint->method);
    return response;
  }
  const auto refuse = [&](const absl::Status& status) {
    return HttpError(Call(backend, endpoint->counted, memory).Finish(status));
  };
  const absl::Status admitted = backend.Admit(head.peer, head.header("authorization"));
  if (!admitted.ok() && endpoint->counted) return refuse(admitted);
  const absl::StatusOr<Caller> caller = CallerOf(head);
  if (!caller.ok()) return refuse(caller.status());
  const std::string coding =
      absl::AsciiStrToLower(std::string(head.header("content-encoding").value_or("identity")));
  if (coding != "identity" && coding != "gzip" && coding != "deflate") {
    HttpResponse response = refuse(
        Invalid("the header Content-Encoding is ", Quote(coding), "; send gzip, deflate or none"));
    response.status = 415;
    return response;
  }

  HttpBodyHandler handler = [&backend, &head, &memory, endpoint, path = std::move(path),
                             caller = *caller,
                             compressed = coding != "identity"](absl::StatusOr<std::string> body) {
    HttpResponse response;
    Call call(backend, endpoint->counted, memory, caller);
    const absl::Status status = call.Run([&]() -> absl::Status {
      if (body.ok() && compressed && !body->empty()) {
        body = Inflate(*body, backend.options.limits.message_bytes, memory);
      }
      FARPOINT_RETURN_IF_ERROR(body.status());
      if (!compressed && IsCompressed(*body)) {
        return Invalid("the body is compressed; send the header Content-Encoding: ",
                       body->front() == 'x' ? "deflate" : "gzip");
      }
      Request request{head, path, *std::move(body)};
      FARPOINT_ASSIGN_OR_RETURN(response, endpoint->answer(call, request));
      return absl::OkStatus();
    });
    return status.ok() ? std::move(response) : HttpError(status);
  };
  if (head.method == "GET") return handler(std::string());
  return handler;
}

}  // namespace

HttpSite ApiSite(const Backend& backend) {
  return [&backend](const HttpHead& head, MemoryBudget::Share& memory) {
    return Route(backend, head, memory);
  };
}

}  // namespace farpoint::server
