// Reads its input as a request of each protocol, for a regressor and for a classifier with a
// category. Whatever is answered must make a sound reply.
#include <google/protobuf/stubs/logging.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "server/engine.h"
#include "tests/support/models.h"

namespace farpoint::server {
namespace {

ModelHandle Serve(const Dataset& data) {
  return std::make_shared<ServedModel>("m", 1, Predictor::Create(testing::TinyModel(data)).value());
}

struct Target {
  std::vector<ModelHandle> models{Serve(testing::RegressionData(200)),
                                  Serve(testing::ClassificationData(200))};
  Engine engine{{.rows = 64}, 1, FlaggedSample::Start("", 1024).value()};
  google::protobuf::LogSilencer quiet;

  template <typename Request, typename Response>
  void Ask(const uint8_t* data, size_t size) {
    Request request;
    if (!request.ParseFromArray(data, size)) return;
    for (const ModelHandle& model : models) {
      Response response;
      if (!engine.Answer(model, request, absl::OkStatus, response).ok()) continue;
      // A client refuses the whole reply if one of its texts is not UTF-8.
      if (!Response().ParseFromString(response.SerializeAsString())) std::abort();
    }
  }
};

}  // namespace
}  // namespace farpoint::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static farpoint::server::Target target;
  target.Ask<farpoint::v1::PredictRequest, farpoint::v1::PredictResponse>(data, size);
  target.Ask<inference::ModelInferRequest, inference::ModelInferResponse>(data, size);
  return 0;
}
