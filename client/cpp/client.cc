#include "farpoint/client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>
#include <thread>
#include <type_traits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/address.h"
#include "base/credentials.h"
#include "client/cpp/packing.h"
#include "farpoint/v1/prediction.grpc.pb.h"

namespace farpoint {
namespace {

using Clock = std::chrono::system_clock;
using Stub = v1::PredictionService::Stub;

constexpr size_t kBatchBytes = size_t{2} << 20;
constexpr std::chrono::milliseconds kFirstPause{50}, kLongestPause{1000};
constexpr std::chrono::hours kLongestDeadline{24 * 365};

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const ClientOptions& options) {
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    return Invalid("a client certificate and its key go together; give both or neither");
  }
  if (!options.tls && options.tls_ca.empty() && options.tls_cert.empty() &&
      options.tls_server_name.empty()) {
    return grpc::InsecureChannelCredentials();
  }
  grpc::SslCredentialsOptions tls;
  FARPOINT_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadCertificates(options.tls_ca));
  FARPOINT_ASSIGN_OR_RETURN(tls.pem_cert_chain, ReadCertificates(options.tls_cert));
  FARPOINT_ASSIGN_OR_RETURN(tls.pem_private_key, ReadPrivateKey(options.tls_key));
  return grpc::SslCredentials(tls);
}

grpc::ChannelArguments Arguments(const std::string& address, const ClientOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);  // Replicas::Call retries.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // A restarted replica is found again within the retries; gRPC would wait up to two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 250);
  // A frozen or vanished replica is given up within the default deadline. The first is, despite its
  // name, the time that a connection may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 6'000);
  arguments.SetInt("grpc.http2.ping_timeout_ms", 6'000);  // Newer versions go by this one.
  // Replicas that replace others behind one name are found within the retries, and not after 30 s.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 250);
  // To a proxy, loopback is another machine. The address may follow dns:///.
  if (IsLoopback(address.substr(address.rfind('/') + 1))) {
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  }
  if (!options.tls_server_name.empty()) arguments.SetSslTargetNameOverride(options.tls_server_name);
  return arguments;
}

template <typename Request>
Request RequestFor(const ModelId& model) {
  Request request;
  request.set_model(model.name);
  if (model.version) request.set_version(*model.version);
  return request;
}

// Whether another replica, or this one later, may do better. Behind a proxy, a reply that is cut
// off midway is UNKNOWN, INTERNAL or CANCELLED. A new version reaches the replicas one by one.
template <typename Request>
bool WorthRetrying(const Request& request, grpc::StatusCode code) {
  if constexpr (requires { request.has_version(); }) {
    if (code == grpc::NOT_FOUND) return request.has_version();
  }
  return code == grpc::UNAVAILABLE || code == grpc::UNKNOWN || code == grpc::INTERNAL ||
         code == grpc::CANCELLED;
}

absl::Status CheckShape(const v1::Schema& schema, const Rows& rows, const RowText& text) {
  if (rows.width == 0 || rows.width != RowWidth(schema) || rows.values.size() % rows.width != 0) {
    return Invalid("the schema has ", RowWidth(schema), " values in a row, but there are ",
                   rows.values.size(), " values in rows of ", rows.width);
  }
  if (text.ids.empty() || text.ids.size() == rows.size()) return absl::OkStatus();
  return Invalid("there are ", text.ids.size(), " IDs for ", rows.size(), " rows");
}

size_t BatchSize(const v1::Schema& schema, const RowText& text, const ClientOptions& options) {
  size_t id = 0;
  for (const std::string& each : text.ids) id = std::max(id, each.size());
  std::map<size_t, size_t> unseen;  // The longest of each column.
  for (const auto& [index, each] : text.unseen_inputs) {
    size_t& longest = unseen[index % RowWidth(schema)];
    longest = std::max(longest, each.size());
  }
  size_t row_bytes = PackedRowBytes(schema) + id;
  for (const auto& entry : unseen) row_bytes += entry.second;
  return std::clamp<size_t>(kBatchBytes / row_bytes, 1, options.batch_rows);
}

}  // namespace

class Client::Replicas {
 public:
  struct Replica {
    std::string address;
    std::shared_ptr<grpc::Channel> channel;
    std::unique_ptr<Stub> stub;
  };

  Replicas(std::vector<Replica> replicas, ClientOptions options, const std::string& token)
      : replicas_(std::move(replicas)),
        options_(std::move(options)),
        authorization_(token.empty() ? "" : "Bearer " + token) {}

  const ClientOptions& options() const { return options_; }

  // Calls the next replica, and if it is lost the ones after it, pausing once all have failed.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request) {
    const auto deadline =
        Clock::now() + std::chrono::duration_cast<Clock::duration>(options_.deadline);
    const size_t first = std::is_same_v<Request, v1::PredictRequest> ? predictions_++ : others_++;
    auto pause = kFirstPause;
    for (size_t tries = 1;; ++tries) {
      const Replica& replica = replicas_[(first + tries) % replicas_.size()];
      grpc::ClientContext context;
      context.set_deadline(deadline);
      if (!authorization_.empty()) context.AddMetadata("authorization", authorization_);
      Response response;
      const grpc::Status status = (*replica.stub.*method)(&context, request, &response);
      if (status.ok()) return response;

      const bool all_tried = tries % replicas_.size() == 0;
      if (!WorthRetrying(request, status.error_code()) ||
          (all_tried &&
           (tries / replicas_.size() > options_.retries || Clock::now() + pause >= deadline))) {
        return At(replica.address,
                  {static_cast<absl::StatusCode>(status.error_code()), status.error_message()});
      }
      if (all_tried) {
        PauseUntil(Clock::now() + pause);
        pause = std::min(2 * pause, kLongestPause);
      }
    }
  }

 private:
  // gRPC reconnects only while a thread waits on it, so a plain sleep would miss a restart.
  void PauseUntil(Clock::time_point end) const {
    for (const Replica& replica : replicas_) replica.channel->WaitForConnected(end);
    std::this_thread::sleep_until(end);
  }

  const std::vector<Replica> replicas_;
  const ClientOptions options_;
  const std::string authorization_;
  // Whose turn it is. Predictions count apart, or a GetModel before each would leave replicas idle.
  // Short-lived clients must not all begin with the same one.
  std::atomic<size_t> predictions_ = std::random_device()(), others_ = predictions_.load();
};

absl::StatusOr<ModelId> ParseModelId(const std::string& text) {
  const size_t at = text.rfind('@');
  if (at == std::string::npos) return ModelId{text};
  int64_t version = 0;
  if (!absl::SimpleAtoi(text.substr(at + 1), &version) || version < 0) {
    return Invalid("\"", text, "\" is not NAME or NAME@VERSION, where VERSION is a whole number");
  }
  return ModelId{text.substr(0, at), version};
}

const OutputColumn* Answers::Find(const std::string& name) const {
  const auto found = std::ranges::find(columns, name, &OutputColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

void AddScores(const v1::FeedbackResponse& more, v1::FeedbackResponse& total) {
  total.set_model(more.model());
  total.set_version(more.version());
  auto& all = *total.mutable_scores();
  for (const v1::VersionScores& from : more.scores()) {
    const auto to = std::ranges::find_if(all, [&](const v1::VersionScores& other) {
      return other.version() == from.version() && other.checksum() == from.checksum() &&
             other.targets_size() == from.targets_size();
    });
    if (to == all.end()) {
      *all.Add() = from;
      continue;
    }
    to->set_labelled_rows(to->labelled_rows() + from.labelled_rows());
    to->set_row_errors(to->row_errors() + from.row_errors());
    for (int t = 0; t < from.targets_size(); ++t) {
      const v1::TargetScores& a = from.targets(t);
      v1::TargetScores& b = *to->mutable_targets(t);
      b.set_covered_rows(a.covered_rows() + b.covered_rows());
      b.set_squared_error(a.squared_error() + b.squared_error());
      b.set_expected_squared_error(a.expected_squared_error() + b.expected_squared_error());
      b.set_correct_rows(a.correct_rows() + b.correct_rows());
      b.set_expected_correct_rows(a.expected_correct_rows() + b.expected_correct_rows());
    }
  }
}

Client::Client(std::shared_ptr<Replicas> replicas) : replicas_(std::move(replicas)) {}

absl::StatusOr<Client> Client::Create(const ClientOptions& options) {
  if (!(options.deadline.count() > 0 && options.deadline < kLongestDeadline)) {
    return Invalid("the deadline must be above zero and under a year");
  }
  if (options.retries < 0) return Invalid("the number of retries cannot be negative");
  if (options.batch_rows == 0) return Invalid("a batch must hold at least one row");
  FARPOINT_ASSIGN_OR_RETURN(const auto credentials, Credentials(options));
  FARPOINT_ASSIGN_OR_RETURN(const std::string token, ReadToken(options.token_file));

  std::vector<Replicas::Replica> replicas;
  for (const absl::string_view part : absl::StrSplit(options.server, ',', absl::SkipWhitespace())) {
    const std::string address(absl::StripAsciiWhitespace(part));
    if (address.starts_with("http://") || address.starts_with("https://")) {
      return Invalid("\"", address, "\" is a URL; give the server as HOST:PORT");
    }
    const auto channel =
        grpc::CreateCustomChannel(address, credentials, Arguments(address, options));
    replicas.push_back({address, channel, v1::PredictionService::NewStub(channel)});
  }
  if (replicas.empty()) return Invalid("no server was given; give it as HOST:PORT");
  return Client(std::make_shared<Replicas>(std::move(replicas), options, token));
}

absl::StatusOr<v1::ListModelsResponse> Client::ListModels() const {
  return replicas_->Call(&Stub::ListModels, v1::ListModelsRequest());
}

absl::StatusOr<v1::GetModelResponse> Client::GetModel(const ModelId& model) const {
  return replicas_->Call(&Stub::GetModel, RequestFor<v1::GetModelRequest>(model));
}

absl::StatusOr<v1::PredictResponse> Client::Predict(const v1::PredictRequest& request) const {
  return replicas_->Call(&Stub::Predict, request);
}

absl::StatusOr<Answers> Client::Predict(const ModelId& model, const v1::Schema& schema,
                                        const Rows& rows, const PredictOptions& options,
                                        const RowText& text) const {
  FARPOINT_RETURN_IF_ERROR(CheckShape(schema, rows, text));
  auto request = RequestFor<v1::PredictRequest>(model);
  if (options.false_alarm_rate) request.set_false_alarm_rate(*options.false_alarm_rate);
  request.set_interval_level(options.interval_level);
  request.set_detail(options.detail);
  request.set_explain(options.explain);
  request.set_allow_missing(options.allow_missing);
  request.set_why(options.why);
  request.set_similar(options.similar);
  request.mutable_quantiles()->Add(options.quantiles.begin(), options.quantiles.end());
  request.mutable_above()->Add(options.above.begin(), options.above.end());
  request.set_sets(options.sets);
  request.mutable_costs()->insert(options.costs.begin(), options.costs.end());
  if (options.review_cost) request.set_review_cost(*options.review_cost);

  const size_t batch = BatchSize(schema, text, replicas_->options());
  Answers answers;
  for (size_t begin = 0; begin == 0 || begin < rows.size(); begin += batch) {
    PackRows(schema, rows, begin, std::min(begin + batch, rows.size()), request, text);
    FARPOINT_ASSIGN_OR_RETURN(v1::PredictResponse response, Predict(request));
    if (begin > 0 && response.checksum() != answers.checksum) {
      return absl::AbortedError(absl::StrCat("version ", answers.version, " of \"", model.name,
                                             "\" changed between two batches; call again"));
    }
    answers.version = response.version();
    answers.checksum = response.checksum();
    request.set_version(answers.version);  // The remaining batches go to the same model.
    AppendColumns(std::move(response), answers.columns);
  }
  return answers;
}

absl::StatusOr<v1::FeedbackResponse> Client::Feedback(const ModelId& model,
                                                      const v1::Schema& schema, const Rows& rows,
                                                      const Rows& targets, bool allow_missing,
                                                      const RowText& text) const {
  FARPOINT_RETURN_IF_ERROR(CheckShape(schema, rows, text));
  if (targets.width != schema.targets_size() || targets.size() != rows.size()) {
    return Invalid("each of the ", rows.size(), " rows needs ", schema.targets_size(),
                   " targets, but there are ", targets.values.size(), " in rows of ",
                   targets.width);
  }
  std::vector<size_t> labelled;
  for (size_t row = 0; row < rows.size(); ++row) {
    const bool has_gap = std::ranges::any_of(targets[row], [](double y) { return std::isnan(y); });
    if (!has_gap || targets.errors.contains(row)) labelled.push_back(row);
  }
  auto request = RequestFor<v1::FeedbackRequest>(model);
  request.set_allow_missing(allow_missing);
  const size_t batch = BatchSize(schema, text, replicas_->options());
  v1::FeedbackResponse total;
  for (size_t begin = 0; begin == 0 || begin < labelled.size(); begin += batch) {
    const auto indices =
        std::span(labelled).subspan(begin, std::min(batch, labelled.size() - begin));
    PackFeedback(schema, rows, targets, text, indices, request);
    FARPOINT_ASSIGN_OR_RETURN(const v1::FeedbackResponse response,
                              replicas_->Call(&Stub::Feedback, request));
    AddScores(response, total);
    for (const v1::RowError& error : response.errors()) {
      if (error.row() >= indices.size())
        return absl::InternalError("the reply names a row that was not sent");
      (*total.add_errors() = error).set_row(indices[error.row()]);
    }
  }
  return total;
}

}  // namespace farpoint
