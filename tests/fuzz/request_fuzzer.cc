// Reads its input as a gRPC request of each protocol, for a regressor and for a classifier with a
// category. Whatever is answered must make a sound reply.
#include <google/protobuf/stubs/logging.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "server/grpc/methods.h"
#include "tests/fuzz/backend.h"

namespace farpoint::server {
namespace {

template <typename Response>
void Ask(const Backend& backend, const char* path, std::string_view bytes) {
  const GrpcMethod& method = *FindGrpcMethod(path);
  MemoryBudget::Share memory(backend.memory);
  Call call(backend, method.counted, memory);
  // A later field wins, so this names the model unless the input is compressed or names another.
  const std::string name = bytes.starts_with('\x1f') ? "" : "\x0a\x01m";
  const absl::StatusOr<std::string> reply = method.answer(call, name + std::string(bytes));
  // A client refuses the whole reply if one of its texts is not UTF-8.
  if (reply.ok() && !Response().ParseFromString(*reply)) std::abort();
}

}  // namespace
}  // namespace farpoint::server

// Training must not count towards the time of the first input.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  farpoint::server::FuzzedBackends();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace server = farpoint::server;
  static const google::protobuf::LogSilencer quiet;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const server::Backend* backend : server::FuzzedBackends()) {
    server::Ask<farpoint::v1::PredictResponse>(*backend, "/farpoint.v1.PredictionService/Predict",
                                               bytes);
    server::Ask<farpoint::v1::FeedbackResponse>(*backend, "/farpoint.v1.PredictionService/Feedback",
                                                bytes);
    server::Ask<inference::ModelInferResponse>(*backend,
                                               "/inference.GRPCInferenceService/ModelInfer", bytes);
  }
  return 0;
}
