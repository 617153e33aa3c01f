// The REST form of the Open Inference Protocol's ModelInfer, with the binary tensor extension: raw
// tensors may follow the JSON in a body, and a header then gives the JSON's length.
#pragma once

#include <set>
#include <string>

#include "farpoint/status.h"
#include "inference/inference.pb.h"
#include "server/http/message.h"

namespace farpoint::server {

// Which outputs a caller wants raw.
struct BinaryOutputs {
  bool by_default = false;
  std::set<std::string> exceptions;
};

// Adds what the body holds to `request`, with every input as raw contents.
absl::StatusOr<BinaryOutputs> ReadInferRequest(const HttpHead& head, const std::string& body,
                                               MemoryBudget::Share& memory,
                                               inference::ModelInferRequest& request);

// `response` must have raw contents, as the reply to such a request does.
absl::StatusOr<HttpResponse> WriteInferResponse(const inference::ModelInferResponse& response,
                                                const BinaryOutputs& binary,
                                                MemoryBudget::Share& memory);

}  // namespace farpoint::server
