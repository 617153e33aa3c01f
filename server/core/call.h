// The core under both transports: what each request of either protocol does.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "server/core/engine.h"
#include "server/core/memory.h"
#include "server/monitoring/metrics.h"
#include "server/net/connections.h"
#include "server/net/secrets.h"
#include "server/repository/repository.h"

namespace farpoint::server {

// What calls work with. All of it must outlive them.
struct Backend {
  // Checks the token, which the transports do before they read a request's body.
  absl::Status Admit(const std::string& peer, std::optional<std::string_view> authorization) const;

  const ServerOptions& options;
  const Repository& repository;
  const Secrets& secrets;
  Engine& engine;
  MemoryBudget& memory;
  Connections& connections;
  const RequestMetrics& unknown_model;
  std::function<bool()> ready;
};

// Who waits for an answer.
struct Caller {
  std::chrono::system_clock::time_point deadline = std::chrono::system_clock::time_point::max();
  std::function<bool()> gone = [] { return false; };  // Called on any thread.
};

// One request, from the choice of its model to its entry in the metrics. It holds the model, so it
// should end before the reply is sent.
class Call {
 public:
  // Probes have no `method`, and are not counted.
  Call(const Backend& backend, std::optional<Method> method, MemoryBudget::Share& memory,
       Caller caller = {})
      : backend_(backend), method_(method), memory_(memory), caller_(std::move(caller)) {}

  const Backend& backend() const { return backend_; }
  MemoryBudget::Share& memory() const { return memory_; }

  // Runs `body`, and then finishes.
  absl::Status Run(const std::function<absl::Status()>& body);
  // Counts the request. An error gains the model's name, and is cut to fit a gRPC header.
  absl::Status Finish(absl::Status status) const;

  absl::Status Serve(const v1::PredictRequest&, v1::PredictResponse&);
  absl::Status Serve(const v1::PredictRequest&, JsonPredictions&);
  // It takes the rows out of the request.
  absl::Status Serve(v1::FeedbackRequest&, v1::FeedbackResponse&);
  // The same, for the rows of a prediction request. It may name their columns.
  absl::Status Serve(v1::PredictRequest&, const TargetColumns&, v1::FeedbackResponse&);
  absl::Status Serve(const v1::GetModelRequest&, v1::GetModelResponse&);
  absl::Status Serve(const v1::ListModelsRequest&, v1::ListModelsResponse&);
  absl::Status Serve(const inference::ServerMetadataRequest&, inference::ServerMetadataResponse&);
  absl::Status Serve(const inference::ModelReadyRequest&, inference::ModelReadyResponse&);
  absl::Status Serve(const inference::ModelMetadataRequest&, inference::ModelMetadataResponse&);
  absl::Status Serve(const inference::ModelInferRequest&, inference::ModelInferResponse&);

 private:
  // Picks the model that answers, and that the metrics name. An empty version is the default.
  absl::Status Route(const Catalog& catalog, const std::string& name, const std::string& version);
  absl::Status Route(const Catalog& catalog, const std::string& name,
                     std::optional<int64_t> version);
  template <typename Request, typename Version, typename Response>
  absl::Status Answer(const std::string& name, const Version& version, const Request& request,
                      Response& response);
  absl::Status CheckCancelled() const;

  const Backend& backend_;
  const std::optional<Method> method_;
  MemoryBudget::Share& memory_;
  const Caller caller_;
  ModelHandle model_;
};

}  // namespace farpoint::server
