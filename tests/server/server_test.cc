// A real server on loopback, with the C++ client.
#include "server/server.h"

#include <grpcpp/create_channel.h>

#include <atomic>
#include <future>
#include <nlohmann/json.hpp>
#include <thread>

#include "client/cpp/packing.h"
#include "farpoint/client.h"
#include "farpoint/v1/prediction.grpc.pb.h"
#include "tests/http/http_connection.h"
#include "tests/server/support.h"

namespace farpoint::server {
namespace {

using namespace std::chrono_literals;

template <typename Condition>
bool Eventually(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 120s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

v1::PredictStreamRequest StreamRequest(const Dataset& data) {
  v1::PredictStreamRequest message;
  message.mutable_request()->set_model("m");
  PackRows(data.schema, data.inputs, 0, data.inputs.size(), *message.mutable_request());
  return message;
}

struct Stream {
  explicit Stream(const Server& server)
      : stub(v1::PredictionService::NewStub(
            grpc::CreateChannel(server.address(), grpc::InsecureChannelCredentials()))),
        io(stub->PredictStream(&context)) {}

  bool Exchange(const v1::PredictStreamRequest& request) {
    return io->Write(request) && io->Read(&reply);
  }

  std::unique_ptr<v1::PredictionService::Stub> stub;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientReaderWriter<v1::PredictStreamRequest, v1::PredictStreamResponse>> io;
  v1::PredictStreamResponse reply;
};

class ServerTest : public ::testing::Test {
 protected:
  ServerTest() { folder_.Write("m/1/model.farpoint", Regressor()); }

  std::unique_ptr<Server> Start() const { return Server::Start(options_).value(); }
  static Client Connect(const Server& server) {
    return Client::Create({.server = server.address(), .deadline = 120s}).value();
  }
  absl::Status Predict(const Client& client) const {
    return client.Predict({"m"}, data_.schema, data_.inputs).status();
  }

  Folder folder_;
  ServerOptions options_{.models = folder_.path(),
                         .poll_interval = 2ms,
                         .listen = "127.0.0.1:0",
                         .metrics_listen = "127.0.0.1:0",
                         .http_listen = "127.0.0.1:0",
                         .drain_timeout = 100ms};
  const Dataset data_ = testing::RegressionData(4, 1);
};

TEST_F(ServerTest, RemoteAnswersEqualLocalOnesToTheBitInAnyBatch) {
  folder_.Write("c.farpoint", Classifier());
  Dataset numbers = testing::RegressionData(2500, 1),
          colours = testing::ClassificationData(2500, 1);
  numbers.inputs[1][2] = kMissing;
  numbers.inputs.errors[2] = colours.inputs.errors[2400] = "line 9: unreadable";
  colours.inputs[1][2] = kUnseen;
  const PredictOptions options{0.2, 0.8, true, 2};
  const auto server = Start();
  for (const size_t batch : {37, 8192}) {
    const Client client =
        Client::Create({.server = server->address(), .deadline = 120s, .batch_rows = batch})
            .value();
    EXPECT_TRUE(Same(client.Predict({"m"}, numbers.schema, numbers.inputs, options).value().columns,
                     LocalColumns(Regressor(), numbers.inputs, options)));
    EXPECT_TRUE(Same(client.Predict({"c"}, colours.schema, colours.inputs, options).value().columns,
                     LocalColumns(Classifier(), colours.inputs, options)));
    EXPECT_TRUE(Same(client.Predict({"c"}, colours.schema, {.width = 3}).value().columns,
                     LocalColumns(Classifier(), {.width = 3})));
  }
}

TEST_F(ServerTest, RowsTravelByName) {
  const auto server = Start();
  Dataset swapped = data_;
  swapped.schema.mutable_features()->SwapElements(0, 1);
  for (size_t row = 0; row < 4; ++row) std::swap(swapped.inputs[row][0], swapped.inputs[row][1]);
  EXPECT_TRUE(Same(Connect(*server).Predict({"m"}, swapped.schema, swapped.inputs).value().columns,
                   LocalColumns(Regressor(), data_.inputs)));
}

TEST_F(ServerTest, DescribesItsModelsAndNamesTheVersionInErrors) {
  folder_.Write("m/7/model.farpoint", Shifted(7));
  const auto server = Start();
  const Client client = Connect(*server);
  const v1::GetModelResponse pinned = client.GetModel(ParseModelId("m@1").value()).value();
  EXPECT_EQ(pinned.summary().checksum(), Checksum(Regressor()));
  EXPECT_THAT(pinned.versions(), ElementsAre(1, 7));
  EXPECT_EQ(client.ListModels().value().models(0).default_version(), 7);
  EXPECT_THAT(client.GetModel({"n"}).status(), Fails(Code::kNotFound, "no model \"n\""));
  EXPECT_THAT(client.Predict({"m"}, data_.schema, data_.inputs, {.interval_level = 2}).status(),
              Fails(Code::kInvalidArgument, "model \"m\" version 7"));
  EXPECT_FALSE(ParseModelId("m@latest").ok());
}

TEST_F(ServerTest, SwapsUnderLoadFailNoRequestAndMixNoVersions) {
  // Odd versions are the regressor, and even ones its shifted copy.
  const std::array files = {SerializeModel(Shifted(100)), SerializeModel(Regressor())};
  const std::array expected = {LocalColumns(Shifted(100), data_.inputs),
                               LocalColumns(Regressor(), data_.inputs)};
  const auto server = Start();
  std::atomic<int64_t> newest_seen = 0;
  std::vector<std::jthread> callers(16);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&](const std::stop_token& stop) {
      const Client client = Connect(*server);
      while (!stop.stop_requested()) {
        const auto answers = client.Predict({"m"}, data_.schema, data_.inputs);
        ASSERT_TRUE(answers.ok()) << answers.status();
        ASSERT_TRUE(Same(answers->columns, expected[answers->version % 2]));
        newest_seen = answers->version;
        std::this_thread::sleep_for(1ms);
      }
    });
  }
  for (int i = 0; i < 4; ++i) {
    callers.emplace_back([&](const std::stop_token& stop) {
      testing::HttpConnection connection(server->http_address());
      const std::string body =
          nlohmann::json{{"rows", {std::vector(data_.inputs[0].begin(), data_.inputs[0].end())}}}
              .dump();
      while (!stop.stop_requested()) {
        const auto reply =
            nlohmann::json::parse(connection.Post("/v1/models/m:predict", body).value());
        ASSERT_EQ(reply["predictions"][0]["mean"],
                  expected[reply["version"].get<int>() % 2][0].numbers[0]);
        std::this_thread::sleep_for(1ms);
      }
    });
  }
  for (int version = 2; version <= 40; ++version) {
    const std::string name = absl::StrCat("m/", version, "/model.farpoint");
    std::string damaged = files[version % 2];
    damaged[damaged.size() / 2] ^= 1;
    folder_.Write(name, damaged.substr(0, damaged.size() - version % 3 * 100));
    folder_.Remove(absl::StrCat("m/", version - 1));
    std::this_thread::sleep_for(5ms);
    folder_.Remove(name);
    folder_.Write(name, files[version % 2]);
    ASSERT_TRUE(Eventually([&] { return newest_seen == version; }));
  }
}

TEST_F(ServerTest, AStreamAnswersInOrderUntilAFaultyRequest) {
  const auto server = Start();
  Stream stream(*server);
  for (size_t rows = 1; rows <= 5; ++rows) {
    ASSERT_TRUE(stream.io->Write(StreamRequest(testing::RegressionData(rows))));
  }
  ASSERT_TRUE(stream.io->Write({}));
  for (size_t rows = 1; rows <= 5; ++rows) {
    ASSERT_TRUE(stream.io->Read(&stream.reply));
    std::vector<OutputColumn> columns;
    AppendColumns(stream.reply.response(), columns);
    EXPECT_TRUE(Same(columns, LocalColumns(Regressor(), testing::RegressionData(rows).inputs)));
  }
  EXPECT_FALSE(stream.io->Read(&stream.reply));
  EXPECT_EQ(stream.io->Finish().error_code(), grpc::NOT_FOUND);
}

TEST_F(ServerTest, ACallerThatStopsReadingHoldsUpNeitherOthersNorShutdown) {
  options_.limits.requests_in_flight = 1;
  auto server = Start();
  Stream stream(*server);
  // Each reply echoes a megabyte, so that flow control sets in after a few.
  v1::PredictStreamRequest request;
  request.mutable_request()->set_model("m");
  request.mutable_request()->add_rows()->set_id(std::string(1 << 20, 'x'));
  constexpr int kFarTooMany = 1000;
  std::atomic<int> written = 0;
  std::jthread writer([&] {
    while (written < kFarTooMany && stream.io->Write(request)) ++written;
  });
  for (int seen = 0; seen == 0 || seen != written;) {
    seen = written;
    std::this_thread::sleep_for(300ms);
  }
  const Client client = Connect(*server);
  EXPECT_TRUE(Eventually([&] { return Predict(client).ok(); }));
  server.reset();
  writer.join();
  EXPECT_LT(written, kFarTooMany);
}

TEST_F(ServerTest, AnOpenStreamIsAnsweredDuringTheDrain) {
  options_.drain_timeout = 120s;
  auto server = Start();
  const std::string address = server->address();
  Stream stream(*server);
  ASSERT_TRUE(stream.Exchange(StreamRequest(data_)));
  const std::jthread stopping([&] { server.reset(); });
  EXPECT_TRUE(Eventually([&] {
    return absl::IsUnavailable(Predict(Client::Create({.server = address, .retries = 0}).value()));
  }));
  EXPECT_TRUE(stream.Exchange(StreamRequest(data_)));
  stream.io->WritesDone();
  EXPECT_TRUE(stream.io->Finish().ok());
}

TEST_F(ServerTest, MessagesAndStreamsPastTheirLimitsAreRefused) {
  options_.limits = {.message_bytes = 2048, .streams = 1};
  const auto server = Start();
  EXPECT_THAT(
      Connect(*server).Predict(StreamRequest(testing::RegressionData(100)).request()).status(),
      Fails(Code::kResourceExhausted, "2048"));
  Stream first(*server);
  ASSERT_TRUE(first.Exchange(StreamRequest(data_)));
  Stream second(*server);
  EXPECT_FALSE(second.Exchange(StreamRequest(data_)));
  EXPECT_EQ(second.io->Finish().error_code(), grpc::RESOURCE_EXHAUSTED);
}

TEST_F(ServerTest, LargeHttpRequestsAreAnsweredSideBySideAndCutOffByTheDrain) {
  auto server = Start();
  const std::string address = server->http_address();
  const std::string body = nlohmann::json{{"rows", std::vector(3000, std::vector{0, 1, 2})}}.dump();
  std::atomic<int> answered = 0;
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&, connection = std::make_shared<testing::HttpConnection>(address)] {
      absl::StatusOr<std::string> reply;
      for (; (reply = connection->Post("/v1/models/m:predict", body)).ok(); ++answered) {
        EXPECT_EQ(nlohmann::json::parse(*reply)["predictions"].size(), 3000);
      }
    });
  }
  EXPECT_TRUE(Eventually([&] { return answered >= 8; }));
  server.reset();
}

TEST_F(ServerTest, APortInUseIsAnError) {
  const auto server = Start();
  ServerOptions same_port = options_, same_metrics_port = options_;
  same_port.listen = server->address();
  same_metrics_port.metrics_listen = server->metrics_address();
  EXPECT_THAT(Server::Start(same_port).status(), Fails(Code::kUnavailable, "with --listen"));
  EXPECT_THAT(Server::Start(same_metrics_port).status(),
              Fails(Code::kUnavailable, "--metrics-listen"));
}

TEST_F(ServerTest, TheClientTakesTurnsAndOutlivesAReplica) {
  const Folder other;
  other.Write("m/2/model.farpoint", Regressor());
  auto first = Start();
  options_.models = other.path();
  auto second = Start();
  const Client client =
      Client::Create({.server = first->address() + "," + second->address(), .retries = 1}).value();
  const auto two_versions = [&] {
    return client.GetModel({"m"}).value().version() + client.GetModel({"m"}).value().version();
  };
  EXPECT_EQ(two_versions(), 1 + 2);
  first.reset();
  EXPECT_EQ(two_versions(), 2 + 2);
  second.reset();
  EXPECT_EQ(Predict(client).code(), Code::kUnavailable);
}

TEST_F(ServerTest, TheClientSharesPredictionsAndFindsAVersionThatOneReplicaLacks) {
  const Folder other;
  other.Write("m/2/model.farpoint", Regressor());
  const auto first = Start();
  options_.models = other.path();
  const auto second = Start();
  const Client client =
      Client::Create({.server = first->address() + "," + second->address(), .batch_rows = 1})
          .value();
  const Dataset data = testing::RegressionData(3);
  const auto version = [&] {
    EXPECT_TRUE(client.GetModel({"m"}).ok());
    return client.Predict({"m"}, data.schema, {3, {0, 0, 0}}).value().version;
  };
  EXPECT_EQ(version() + version(), 1 + 2);
  EXPECT_TRUE(client.Predict({"m"}, data.schema, data.inputs).ok());
}

TEST_F(ServerTest, TheClientWaitsForAServerThatRestarts) {
  options_.listen = Start()->address();
  const Client client =
      Client::Create({.server = options_.listen, .deadline = 120s, .retries = 200}).value();
  auto answer = std::async(std::launch::async, [&] { return Predict(client); });
  EXPECT_EQ(answer.wait_for(200ms), std::future_status::timeout);
  const auto server = Start();
  EXPECT_TRUE(answer.get().ok());
}

}  // namespace
}  // namespace farpoint::server
