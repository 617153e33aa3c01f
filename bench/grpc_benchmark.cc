// grpc_benchmark MODEL DATA [THREADS]
//
// Serves MODEL on loopback and prints, as JSON, what gRPC and HTTP add to the predictor on the rows
// of DATA. Callers and server share this process and its cores. Figures that are compared are taken
// in turns, so that a drifting machine treats both alike. It takes about 45 seconds.
#include <grpcpp/create_channel.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <functional>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>
#include <vector>

#include "client/cpp/packing.h"
#include "data/read/dataset_reader.h"
#include "farpoint/client.h"
#include "farpoint/v1/prediction.grpc.pb.h"
#include "inference/inference.grpc.pb.h"
#include "server/monitoring/metrics.h"
#include "server/server.h"
#include "tests/http/http_connection.h"

namespace farpoint {
namespace {

using Clock = std::chrono::steady_clock;
using Json = nlohmann::ordered_json;
using server::Seconds;
using Stub = v1::PredictionService::Stub;

constexpr size_t kBulkRows = 8192, kSingleRows = 256;
constexpr Seconds kPhase{2};

double Since(Clock::time_point start) { return Seconds(Clock::now() - start).count(); }

void Require(bool ok) {
  if (ok) return;
  std::cerr << "grpc_benchmark: a call failed\n";
  std::abort();
}

double Quantile(std::vector<double> values, double q) {
  std::ranges::sort(values);
  return values[static_cast<size_t>(q * (values.size() - 1))];
}

// The median seconds of each job.
std::vector<double> InTurns(Seconds budget, const std::vector<std::function<void()>>& jobs) {
  std::vector<std::vector<double>> times(jobs.size());
  for (const auto begin = Clock::now(); Since(begin) < budget.count();) {
    for (size_t i = 0; i < jobs.size(); ++i) {
      const auto start = Clock::now();
      jobs[i]();
      times[i].push_back(Since(start));
    }
  }
  std::vector<double> medians(jobs.size());
  std::ranges::transform(times, medians.begin(), [](const auto& t) { return Quantile(t, 0.5); });
  return medians;
}

Json Latencies(const std::vector<double>& times) {
  return {{"requests_per_second", times.size() / kPhase.count()},
          {"p50_us", 1e6 * Quantile(times, 0.5)},
          {"p99_us", 1e6 * Quantile(times, 0.99)}};
}

class Benchmark {
 public:
  Benchmark(const Predictor& predictor, const Rows& data, const std::string& address)
      : predictor_(predictor),
        client_(Client::Create({.server = address, .batch_rows = kBulkRows}).value()),
        model_(client_.ListModels().value().models(0).name()),
        channel_(grpc::CreateChannel(address, grpc::InsecureChannelCredentials())),
        stub_(channel_),
        bulk_{.width = data.width} {
    for (size_t i = 0; i < kBulkRows * data.width; ++i) {
      bulk_.values.push_back(data.values[i % data.values.size()]);
    }
    for (size_t i = 0; i < kSingleRows; ++i) singles_.push_back(OneRow(i));
  }

  // The empty call is ServerLive, on the same server and connection.
  Json OneRowCalls() {
    inference::GRPCInferenceService::Stub live(channel_);
    const auto empty = [&] {
      grpc::ClientContext context;
      inference::ServerLiveResponse response;
      Require(live.ServerLive(&context, {}, &response).ok());
    };
    size_t turn = 0;
    const std::vector<double> times = InTurns(2 * kPhase, {empty, [&] { Call(turn++); }});
    const Rows row{bulk_.width, {bulk_[0].begin(), bulk_[0].end()}};
    const double local = InTurns(kPhase / 8, {[&] { Require(predictor_.Predict(row).ok()); }})[0];
    return {{"empty_call_us", 1e6 * times[0]},
            {"one_row_call_us", 1e6 * times[1]},
            {"in_process_us", 1e6 * local},
            {"times_empty_call", times[1] / times[0]}};
  }

  // Each side writes its request and parses its reply, on a connection that stays open.
  Json OneRowOverHttp(const std::string& address) {
    testing::HttpConnection connection(address);
    const std::string path = "/v1/models/" + model_ + ":predict";
    std::vector<Json> bodies;
    bodies.reserve(kSingleRows);
    for (size_t row = 0; row < kSingleRows; ++row) bodies.push_back({{"rows", {AsJson(row)}}});
    size_t turn = 0;
    const auto post = [&] {
      const Json reply =
          Json::parse(connection.Post(path, bodies[turn % kSingleRows].dump()).value());
      Require(reply["predictions"][0]["error"].is_null());
    };
    const std::vector<double> times = InTurns(2 * kPhase, {[&] { Call(++turn); }, post});
    return {{"grpc_us", 1e6 * times[0]},
            {"http_us", 1e6 * times[1]},
            {"times_grpc", times[1] / times[0]}};
  }

  Json BulkCalls(int threads) {
    ThreadPool pool(threads);
    const Predictions predictions = predictor_.Predict(bulk_).value();
    const server::AnswerMetrics metrics(model_, "1", predictor_);
    const std::vector<double> times = InTurns(
        3 * kPhase, {[&] { Require(predictor_.Predict(bulk_, {}, &pool).ok()); },
                     [&] { Require(client_.Predict({model_}, predictor_.schema(), bulk_).ok()); },
                     [&] { metrics.Record(bulk_, predictions); }});
    return {{"threads", threads},
            {"rows", kBulkRows},
            {"in_process_rows_per_second", kBulkRows / times[0]},
            {"grpc_rows_per_second", kBulkRows / times[1]},
            {"share_of_in_process", times[0] / times[1]},
            {"metrics_share_of_request", times[2] / times[1]}};
  }

  // The same requests, to this server and to one with --log-rows. The CPU time is the process's, so
  // it includes the thread that writes the log. With all cores busy, throughput is its inverse.
  Json LoggingCost(Benchmark& logging, Seconds flush) {
    const auto cost = [&](const std::function<void(Benchmark&)>& work) {
      std::vector<double> plain, logged;
      for (int round = 0; round < 15; ++round) {
        for (Benchmark* side : {this, &logging}) {
          const std::clock_t start = std::clock();
          work(*side);
          std::this_thread::sleep_for(flush);
          (side == this ? plain : logged).push_back(static_cast<double>(std::clock() - start));
        }
      }
      return 1 - Quantile(plain, 0.5) / Quantile(logged, 0.5);
    };
    const auto bulk = [](Benchmark& side) {
      for (int i = 0; i < 4; ++i)
        Require(side.client_.Predict({side.model_}, side.predictor_.schema(), side.bulk_).ok());
    };
    const auto one_row = [](Benchmark& side) {
      for (size_t turn = 0; turn < 4000; ++turn) side.Call(turn);
    };
    return {{"throughput_lost_in_bulk", cost(bulk)},
            {"throughput_lost_with_one_row", cost(one_row)}};
  }

  // Each caller sends its next request when the last is answered.
  Json ClosedLoop(size_t callers) {
    std::vector<std::vector<double>> times(callers);
    const auto begin = Clock::now();
    ThreadPool(static_cast<int>(callers)).Run(callers, [&](size_t caller) {
      for (size_t turn = caller; Since(begin) < kPhase.count(); ++turn) {
        const auto start = Clock::now();
        Call(turn);
        times[caller].push_back(Since(start));
      }
    });
    std::vector<double> all;
    for (const auto& some : times) all.insert(all.end(), some.begin(), some.end());
    Json result = Latencies(all);
    result["callers"] = callers;
    return result;
  }

  // Requests arrive as a Poisson process, answered or not, and are timed from when they were due.
  Json OpenLoop(double rate) {
    struct Pending {
      Clock::time_point due;
      grpc::ClientContext context;
      v1::PredictResponse response;
      grpc::Status status;
      std::unique_ptr<grpc::ClientAsyncResponseReader<v1::PredictResponse>> call;
    };
    const auto count = static_cast<size_t>(rate * kPhase.count());
    grpc::CompletionQueue queue;
    std::vector<double> times;
    std::jthread receiver([&] {
      void* tag = nullptr;
      for (bool ok = false; queue.Next(&tag, &ok);) {
        const std::unique_ptr<Pending> pending(static_cast<Pending*>(tag));
        if (pending->status.ok()) times.push_back(Since(pending->due));
      }
    });
    std::mt19937_64 random(0);
    std::exponential_distribution<double> gap(rate);
    Clock::time_point due = Clock::now();
    for (size_t i = 0; i < count; ++i) {
      due += std::chrono::duration_cast<Clock::duration>(Seconds(gap(random)));
      std::this_thread::sleep_until(due);
      auto* pending = new Pending{due};
      pending->call = stub_.AsyncPredict(&pending->context, singles_[i % kSingleRows], &queue);
      pending->call->Finish(&pending->response, &pending->status, pending);
    }
    queue.Shutdown();
    receiver.join();
    Require(!times.empty());
    Json result = Latencies(times);
    result["p999_us"] = 1e6 * Quantile(times, 0.999);
    result["refused"] = count - times.size();
    return result;
  }

 private:
  // A row of `values`, as a caller of one row would write it; categories need packed text.
  v1::PredictRequest OneRow(size_t row) const {
    v1::PredictRequest request;
    request.set_model(model_);
    PackRows(predictor_.schema(), bulk_, row, row + 1, request);
    if (request.packed().columns().empty()) {
      *request.add_rows()->mutable_values() = request.packed().values();
      request.clear_packed();
    }
    return request;
  }

  Json AsJson(size_t row) const {
    const v1::Schema& schema = predictor_.schema();
    if (schema.has_image()) return std::vector(bulk_[row].begin(), bulk_[row].end());
    Json object;
    for (int i = 0; i < schema.features_size(); ++i) {
      const v1::Feature& feature = schema.features(i);
      const double value = bulk_[row][i];
      const bool named = !feature.categories().empty() && value >= 0;
      object[feature.name()] =
          named ? Json(feature.categories(static_cast<int>(value))) : Json(value);
    }
    return object;
  }

  void Call(size_t turn) {
    grpc::ClientContext context;
    v1::PredictResponse response;
    Require(stub_.Predict(&context, singles_[turn % kSingleRows], &response).ok());
  }

  const Predictor& predictor_;
  Client client_;
  std::string model_;
  std::shared_ptr<grpc::Channel> channel_;
  Stub stub_;
  Rows bulk_;
  std::vector<v1::PredictRequest> singles_;
};

absl::Status Run(const std::string& model, const std::string& data, int threads) {
  spdlog::set_level(spdlog::level::off);
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Load(model));
  FARPOINT_ASSIGN_OR_RETURN(const Dataset dataset, ReadDataset(data, predictor->schema()));
  FARPOINT_ASSIGN_OR_RETURN(const auto running,
                            server::Server::Start({.models = model,
                                                   .listen = "127.0.0.1:0",
                                                   .metrics_listen = "127.0.0.1:0",
                                                   .http_listen = "127.0.0.1:0",
                                                   .threads = threads}));
  Benchmark benchmark(*predictor, dataset.inputs, running->address());
  Json result;
  result["one_row"] = benchmark.OneRowCalls();
  result["one_row_over_http"] = benchmark.OneRowOverHttp(running->http_address());
  result["bulk"] = benchmark.BulkCalls(threads);
  for (const size_t callers : {1, 16, 64}) {
    result["closed_loop"].push_back(benchmark.ClosedLoop(callers));
  }
  const double capacity = result["closed_loop"][1]["requests_per_second"];
  result["open_loop_at_half_load"] = benchmark.OpenLoop(capacity / 2);

  const std::filesystem::path log =
      std::filesystem::temp_directory_path() / absl::StrCat("farpoint-log-", getpid());
  {
    FARPOINT_ASSIGN_OR_RETURN(const auto logging,
                              server::Server::Start({.models = model,
                                                     .listen = "127.0.0.1:0",
                                                     .metrics_listen = "127.0.0.1:0",
                                                     .threads = threads,
                                                     .log_rows = log}));
    Benchmark logged(*predictor, dataset.inputs, logging->address());
    result["log_of_rows"] = benchmark.LoggingCost(logged, /*flush=*/Seconds(0.3));
  }
  std::filesystem::remove_all(log);
  std::cout << result.dump(2) << "\n";
  return absl::OkStatus();
}

}  // namespace
}  // namespace farpoint

int main(int argc, char** argv) try {
  const absl::Status status =
      argc == 3 || argc == 4 ? farpoint::Run(argv[1], argv[2], argc == 4 ? std::atoi(argv[3]) : 1)
                             : farpoint::Invalid("usage: grpc_benchmark MODEL DATA [THREADS]");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
