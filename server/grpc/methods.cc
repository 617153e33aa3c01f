#include "server/grpc/methods.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <vector>

#include "google/protobuf/descriptor.pb.h"
#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/v1alpha/reflection.pb.h"
#include "model/store/footprint.h"
#include "server/codec/inflate.h"

namespace farpoint::server {
namespace {

using google::protobuf::FileDescriptor;
using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using grpc::reflection::v1alpha::ServerReflectionRequest;
using grpc::reflection::v1alpha::ServerReflectionResponse;
using Reply = absl::StatusOr<std::string>;

constexpr std::array kOwnServices = {"farpoint.v1.PredictionService",
                                     "inference.GRPCInferenceService"};
constexpr std::array kStandardServices = {"grpc.health.v1.Health",
                                          "grpc.reflection.v1alpha.ServerReflection"};
// A request that needs no token holds only a name.
constexpr size_t kMaxOpenRequestBytes = 4096;

// gRPC would inflate a message without bound, so it is told to leave that to us, but then does not
// say which messages need it. No request of ours begins as gzip or zlib do: 0x1f is no tag, and
// 0x78 is that of field 15, which comes after the model's name.
absl::Status Parse(const Call& call, std::string_view bytes, size_t max_bytes,
                   google::protobuf::Message& request) {
  std::string inflated;
  if (bytes.size() > max_bytes) return TooLarge(max_bytes);
  if (IsCompressed(bytes)) {
    FARPOINT_ASSIGN_OR_RETURN(inflated, Inflate(bytes, max_bytes, call.memory()));
    bytes = inflated;
  }
  FARPOINT_RETURN_IF_ERROR(call.memory().Hold(ParsedFootprint(request, bytes)));
  if (request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::OkStatus();
  return Invalid("a message is not a valid ", request.GetDescriptor()->name());
}

template <typename Request, typename Response>
Reply Unary(Call& call, std::string_view bytes) {
  Request request;
  Response response;
  FARPOINT_RETURN_IF_ERROR(
      Parse(call, bytes, call.backend().options.limits.message_bytes, request));
  FARPOINT_RETURN_IF_ERROR(call.Serve(request, response));
  return response.SerializeAsString();
}

Reply PredictInStream(Call& call, std::string_view bytes) {
  v1::PredictStreamRequest in;
  v1::PredictStreamResponse out;
  FARPOINT_RETURN_IF_ERROR(Parse(call, bytes, call.backend().options.limits.message_bytes, in));
  FARPOINT_RETURN_IF_ERROR(call.Serve(in.request(), *out.mutable_response()));
  return out.SerializeAsString();
}

Reply ServerLive(Call& /*call*/, std::string_view /*bytes*/) {
  inference::ServerLiveResponse response;
  response.set_live(true);
  return response.SerializeAsString();
}

Reply ServerReady(Call& call, std::string_view /*bytes*/) {
  inference::ServerReadyResponse response;
  response.set_ready(call.backend().ready());
  return response.SerializeAsString();
}

template <bool kWatch>
Reply Health(Call& call, std::string_view bytes) {
  HealthCheckRequest request;
  HealthCheckResponse response;
  if (!bytes.empty()) FARPOINT_RETURN_IF_ERROR(Parse(call, bytes, kMaxOpenRequestBytes, request));
  if (request.service().empty() || std::ranges::count(kOwnServices, request.service()) > 0) {
    response.set_status(call.backend().ready() ? response.SERVING : response.NOT_SERVING);
  } else if (kWatch) {
    response.set_status(response.SERVICE_UNKNOWN);
  } else {
    return absl::NotFoundError("there is no such service");
  }
  return response.SerializeAsString();
}

// The file and all that it imports, each once.
void AddFiles(const FileDescriptor& file, std::set<const FileDescriptor*>& added,
              ServerReflectionResponse& response) {
  if (!added.insert(&file).second) return;
  google::protobuf::FileDescriptorProto proto;
  file.CopyTo(&proto);
  response.mutable_file_descriptor_response()->add_file_descriptor_proto(proto.SerializeAsString());
  for (int i = 0; i < file.dependency_count(); ++i) AddFiles(*file.dependency(i), added, response);
}

// gRPC's own service would hold a thread for each caller, and echo requests of any size.
Reply Reflect(Call& call, std::string_view bytes) {
  ServerReflectionResponse response;
  ServerReflectionRequest& request = *response.mutable_original_request();
  FARPOINT_RETURN_IF_ERROR(Parse(call, bytes, kMaxOpenRequestBytes, request));
  response.set_valid_host(request.host());
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  const FileDescriptor* file =
      request.has_file_by_filename()
          ? pool.FindFileByName(request.file_by_filename())
          : pool.FindFileContainingSymbol(request.file_containing_symbol());
  if (file) {
    std::set<const FileDescriptor*> added;
    AddFiles(*file, added, response);
  } else if (request.has_list_services()) {
    for (const auto& names : {kOwnServices, kStandardServices}) {
      for (const char* name : names) {
        response.mutable_list_services_response()->add_service()->set_name(name);
      }
    }
  } else if (pool.FindMessageTypeByName(request.all_extension_numbers_of_type())) {
    response.mutable_all_extension_numbers_response()->set_base_type_name(
        request.all_extension_numbers_of_type());
  } else {
    response.mutable_error_response()->set_error_code(
        static_cast<int>(absl::StatusCode::kNotFound));
    response.mutable_error_response()->set_error_message("there is no such file or symbol");
  }
  FARPOINT_RETURN_IF_ERROR(call.memory().Hold(response.ByteSizeLong()));
  return response.SerializeAsString();
}

}  // namespace

const GrpcMethod* FindGrpcMethod(const std::string& path) {
  constexpr auto kUnary = GrpcMethod::Kind::kUnary, kStream = GrpcMethod::Kind::kStream,
                 kWatch = GrpcMethod::Kind::kWatch;
  namespace in = inference;
  static const auto& methods = *new std::map<std::string, GrpcMethod>{
      {"/farpoint.v1.PredictionService/Predict",
       {kUnary, Method::kPredict, Unary<v1::PredictRequest, v1::PredictResponse>}},
      {"/farpoint.v1.PredictionService/PredictStream",
       {kStream, Method::kPredictStream, PredictInStream}},
      {"/farpoint.v1.PredictionService/Feedback",
       {kUnary, Method::kFeedback, Unary<v1::FeedbackRequest, v1::FeedbackResponse>}},
      {"/farpoint.v1.PredictionService/GetModel",
       {kUnary, Method::kGetModel, Unary<v1::GetModelRequest, v1::GetModelResponse>}},
      {"/farpoint.v1.PredictionService/ListModels",
       {kUnary, Method::kListModels, Unary<v1::ListModelsRequest, v1::ListModelsResponse>}},
      {"/inference.GRPCInferenceService/ServerLive", {kUnary, {}, ServerLive}},
      {"/inference.GRPCInferenceService/ServerReady", {kUnary, {}, ServerReady}},
      {"/inference.GRPCInferenceService/ServerMetadata",
       {kUnary, Method::kServerMetadata,
        Unary<in::ServerMetadataRequest, in::ServerMetadataResponse>}},
      {"/inference.GRPCInferenceService/ModelReady",
       {kUnary, Method::kModelReady, Unary<in::ModelReadyRequest, in::ModelReadyResponse>}},
      {"/inference.GRPCInferenceService/ModelMetadata",
       {kUnary, Method::kModelMetadata,
        Unary<in::ModelMetadataRequest, in::ModelMetadataResponse>}},
      {"/inference.GRPCInferenceService/ModelInfer",
       {kUnary, Method::kModelInfer, Unary<in::ModelInferRequest, in::ModelInferResponse>}},
      {"/grpc.health.v1.Health/Check", {kUnary, {}, Health<false>}},
      {"/grpc.health.v1.Health/Watch", {kWatch, {}, Health<true>}},
      {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", {kStream, {}, Reflect}},
  };
  const auto found = methods.find(path);
  return found == methods.end() ? nullptr : &found->second;
}

}  // namespace farpoint::server
