// What a program needs to ask `farpoint serve`. Link farpoint::client.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "farpoint/output_column.h"
#include "farpoint/predictions.h"
#include "farpoint/rows.h"
#include "farpoint/status.h"
#include "farpoint/v1/prediction.pb.h"

namespace farpoint {

struct ClientOptions {
  // HOST:PORT, or several joined by commas. Calls take turns over them, and over every address
  // that a host name has.
  std::string server;

  bool tls = false;               // Each of the next four implies it.
  std::string tls_ca;             // PEM file of authorities; the system's by default.
  std::string tls_cert, tls_key;  // PEM files, for mutual TLS.
  std::string tls_server_name;    // The name in the server's certificate, if not HOST.
  std::string token_file;         // Holds the bearer token.

  std::chrono::duration<double> deadline{30};  // For each call or batch, retries included.
  int retries = 5;                             // Further rounds of the replicas while none answers.
  size_t batch_rows = 8192;                    // Wide rows go in smaller batches.
};

// A served model: its default version, unless one is given.
struct ModelId {
  std::string name;
  std::optional<int64_t> version;
};

// Reads "name" or "name@version".
absl::StatusOr<ModelId> ParseModelId(const std::string& text);

struct Answers {
  // The model that gave all of them.
  int64_t version = 0;
  std::string checksum;
  // Equal to ToColumns() of a local prediction.
  std::vector<OutputColumn> columns;

  // Null if there is no such column.
  const OutputColumn* Find(const std::string& name) const;
};

// Adds the sums of `more` to those of the same version in `total`. Row errors are left alone.
void AddScores(const v1::FeedbackResponse& more, v1::FeedbackResponse& total);

// Thread-safe and cheap to copy; copies share their connections.
class Client {
 public:
  // Fails only on bad options: the first call makes the connection.
  static absl::StatusOr<Client> Create(const ClientOptions& options);

  absl::StatusOr<v1::ListModelsResponse> ListModels() const;
  absl::StatusOr<v1::GetModelResponse> GetModel(const ModelId& model) const;

  // Answers any number of rows, laid out by `schema`, in packed batches. Features and categories
  // travel by name, so `schema` may be that of another version.
  absl::StatusOr<Answers> Predict(const ModelId& model, const v1::Schema& schema, const Rows& rows,
                                  const PredictOptions& options = {},
                                  const RowText& text = {}) const;

  // Has the server score every loaded version, or the one that `model` pins, on the rows that have
  // all their targets. A batch that is retried after a lost reply may count twice in the metrics.
  absl::StatusOr<v1::FeedbackResponse> Feedback(const ModelId& model, const v1::Schema& schema,
                                                const Rows& rows, const Rows& targets,
                                                bool allow_missing = false,
                                                const RowText& text = {}) const;

  // Sends one request as it is.
  absl::StatusOr<v1::PredictResponse> Predict(const v1::PredictRequest& request) const;

 private:
  class Replicas;
  explicit Client(std::shared_ptr<Replicas> replicas);

  std::shared_ptr<Replicas> replicas_;
};

}  // namespace farpoint
