// Requests of both protocols, without a network.
#include "server/core/engine.h"

#include <google/protobuf/text_format.h>

#include <atomic>
#include <future>
#include <limits>
#include <list>

#include "client/cpp/packing.h"
#include "server/codec/inference_codec.h"
#include "server/codec/native_codec.h"
#include "tests/server/support.h"

namespace farpoint::server {
namespace {

using inference::ModelInferRequest;
using inference::ModelInferResponse;

template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

v1::PredictRequest Packed(const Dataset& data) {
  v1::PredictRequest request;
  PackRows(data.schema, data.inputs, 0, data.inputs.size(), request);
  return request;
}

class EngineTest : public ::testing::Test {
 protected:
  void Serve(const v1::Model& model, const Limits& limits = {}) {
    model_ = std::make_shared<ServedModel>("m", 1, Predictor::Create(model).value());
    engine_ = std::make_unique<Engine>(limits, 2, StartObservers({}).value());
  }
  absl::StatusOr<v1::PredictResponse> Ask(const v1::PredictRequest& request,
                                          const CancellationCheck& cancelled = absl::OkStatus) {
    v1::PredictResponse response;
    MemoryBudget::Share share(memory_);
    FARPOINT_RETURN_IF_ERROR(engine_->Answer(model_, request, cancelled, share, response));
    return response;
  }
  absl::StatusOr<v1::PredictResponse> Ask(const std::string& text) {
    return Ask(Parse<v1::PredictRequest>(text));
  }
  absl::StatusOr<ModelInferResponse> Infer(const std::string& text) {
    ModelInferResponse response;
    MemoryBudget::Share share(memory_);
    FARPOINT_RETURN_IF_ERROR(
        engine_->Answer(model_, Parse<ModelInferRequest>(text), absl::OkStatus, share, response));
    return response;
  }
  double Metric(const std::string& name) const {
    const std::string text = Exposition({model_->answers.set()});
    return std::stod(text.substr(text.find("} ", text.find("\nfarpoint_" + name + "{")) + 2));
  }
  Predictions Local(std::vector<double> values, const PredictOptions& options = {}) const {
    return model_->predictor->Predict({3, std::move(values)}, options).value();
  }

  MemoryBudget memory_{size_t{64} << 20};
  ModelHandle model_;
  std::unique_ptr<Engine> engine_;
};

TEST_F(EngineTest, ARowGetsEveryFieldOfALocalPrediction) {
  Serve(Regressor());
  const Predictions local = Local({0.5, -1, 2}, {0.2, 0.5, true, 2});
  const v1::PredictResponse response = Ask(R"(rows { id: "a" values: [0.5, -1, 2] }
      false_alarm_rate: 0.2 interval_level: 0.5 detail: true explain: 2)")
                                           .value();
  EXPECT_EQ(response.checksum(), Checksum(Regressor()));
  const v1::Prediction& answer = response.predictions(0);
  EXPECT_EQ(answer.id(), "a");
  EXPECT_THAT(
      (std::vector{answer.mean(0), answer.lower(0), answer.upper(0), answer.variance(0),
                   answer.variance_noise(0), answer.variance_parametric(0),
                   answer.variance_nonparametric(0), answer.variance_propagated(0),
                   answer.ood_score(), answer.ood_p_value(), answer.distributional_entropy()}),
      ElementsAre(local.mean[0], local.lower[0], local.upper[0], local.variance[0],
                  local.variance_noise[0], local.variance_parametric[0],
                  local.variance_nonparametric[0], local.variance_propagated[0], local.ood_score[0],
                  local.ood_p_value[0], local.distributional_entropy[0]));
  EXPECT_EQ(answer.detail().at(local.detail_names.back()), local.detail.back());
  EXPECT_THAT(answer.ood_features(), ElementsAre(absl::StrCat("x", local.ood_features[0] + 1),
                                                 absl::StrCat("x", local.ood_features[1] + 1)));
}

TEST_F(EngineTest, BlameHasTheValueAndWhatWasExpected) {
  Serve(Regressor());
  const Predictions local = Local({0.5, 40, 0.25}, {.explain = 2});
  const v1::Prediction answer =
      Ask("rows { values: [0.5, 40, 0.25] } explain: 2").value().predictions(0);
  ASSERT_EQ(answer.blame_size(), 2);
  EXPECT_EQ(answer.blame(0).feature(), "x2");
  EXPECT_EQ(answer.blame(0).value(), "40");
  EXPECT_NEAR(std::stod(answer.blame(0).expected()), local.ood_expected[0], 1e-9);
  EXPECT_EQ(answer.blame(1).share(), local.ood_share[1]);
}

TEST_F(EngineTest, EveryFormOfARowGivesTheSameAnswer) {
  Serve(Regressor());
  const double mean = Local({1, 2, kMissing}).mean[0];
  for (const char* text : {
           "rows { values: [1, 2, nan] }",
           R"(columns: ["y", "X3", "x2", "x1"] rows { values: [9, nan, 2, 1] })",
           R"(rows { features { key: "X1" value { number_value: 1 } }
                     features { key: "x2" value { string_value: " 2.0" } } })",
       }) {
    const v1::Prediction answer = Ask(text).value().predictions(0);
    EXPECT_THAT(answer.mean(), ElementsAre(mean)) << text;
    EXPECT_EQ(answer.imputed(), 1);
  }
}

TEST_F(EngineTest, EachRowMaySpellAKeyInItsOwnWay) {
  Serve(Regressor());
  v1::PredictRequest request;
  for (const char* last : {"x3", "X3", "other"}) {
    auto& features = *request.add_rows()->mutable_features();
    for (const char* key : {"x1", "x2", last}) features[key].set_number_value(1);
  }
  const v1::PredictResponse response = Ask(request).value();
  EXPECT_EQ(response.predictions(1).mean(0), Local({1, 1, 1}).mean[0]);
  EXPECT_EQ(response.predictions(2).imputed(), 1);
}

TEST_F(EngineTest, ABadRowFailsClosedAndCountsOnlyAsAnError) {
  Serve(Regressor());
  const v1::PredictResponse response = Ask(R"(
      rows { values: [1, 2] } rows { values: [inf, 2, 3] } rows { values: [1, nan, 3] } rows {}
      rows { features { key: "x1" value { string_value: "12 bar" } }
             features { key: "x2" value { number_value: 1 } } }
      rows { values: [0, 0, 0] })")
                                           .value();
  const std::vector<std::string> causes = {"2 values, but the model takes 3", "\"x1\" is infinite",
                                           "\"x2\" has no value", "0 values", "\"12 bar\""};
  for (size_t i = 0; i < causes.size(); ++i) {
    const v1::Prediction& answer = response.predictions(i);
    EXPECT_THAT(answer.error(), HasSubstr(causes[i]));
    EXPECT_TRUE(answer.is_ood());
    EXPECT_FALSE(answer.has_ood_score() || answer.mean_size() > 0);
  }
  EXPECT_THAT(response.predictions(5).mean(), ElementsAre(Local({0, 0, 0}).mean[0]));
  EXPECT_EQ(Metric("row_errors_total"), 5);
  EXPECT_EQ(Metric("rows_total"), 1);
  EXPECT_EQ(Metric("ood_rows_total"), 0);
  EXPECT_EQ(Metric("ood_p_value_count"), 1);
}

TEST_F(EngineTest, AFaultOfTheRequestIsAStatus) {
  Serve(Regressor());
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"(columns: ["x1", "x3"] rows { values: [1, 2] })", "no column \"x2\""},
           {R"(rows { features { key: "x1" value { number_value: 1 } } })", "no column \"x2\""},
           {"packed { values: [1, 2, 3, 4] }", "whole rows of 3"},
           {R"(packed { columns { name: "x1" numbers: 1 } columns { name: "x2" } })", "0 values"},
           {R"(packed { columns { name: "x1" numbers: 1 texts: "1" } })", "both"},
           {R"(packed { values: [1, 2, 3] errors { key: 1 value: "x" } })", "only 1 row"},
           {"packed {} rows {}", "both"},
           {"rows { values: [1, 2, 3] } false_alarm_rate: 1e-9", "rate"},
           {"rows { values: [1, 2, 3] } interval_level: nan", "level"},
           {"rows { values: [1, 2, 3] } explain: -1", "cannot be negative"},
       }) {
    EXPECT_THAT(Ask(text).status(), Fails(Code::kInvalidArgument, cause)) << text;
  }
  EXPECT_EQ(Metric("rows_total"), 0);
  EXPECT_EQ(Metric("requests_in_flight"), 0);
}

TEST_F(EngineTest, FlaggedRowsAreCountedAtTheModelsOwnRate) {
  Serve(Regressor());
  const Dataset data = testing::RegressionData(3000, 1);
  const Predictions local = model_->predictor->Predict(data.inputs).value();
  v1::PredictRequest request = Packed(data);
  request.set_false_alarm_rate(0.5);
  ASSERT_TRUE(Ask(request).ok());
  EXPECT_EQ(Metric("ood_rows_total"), std::ranges::count(local.is_ood, 1));
  EXPECT_EQ(Metric("variance_ratio_count"), 3000);
  const auto below = std::ranges::count_if(local.ood_p_value, [](double p) { return p <= 0.5; });
  EXPECT_THAT(
      Exposition({model_->answers.set()}),
      HasSubstr(absl::StrCat(R"(p_value_bucket{model="m",version="1",le="0.5"} )", below, "\n")));
}

TEST_F(EngineTest, LargeRequestsAreShedWhileSmallOnesAreAnswered) {
  Serve(Regressor(), {.rows = 2000, .rows_in_flight = 3000});
  EXPECT_THAT(Ask(Packed(testing::RegressionData(2001))).status(),
              Fails(Code::kResourceExhausted, "2001 rows, and the limit is 2000"));
  const v1::PredictRequest large = Packed(testing::RegressionData(2000));
  // The engine asks whether the answer is wanted while the request holds its share.
  const auto meanwhile = [&] {
    EXPECT_THAT(Ask(large).status(), Fails(Code::kResourceExhausted, "3000 rows in flight"));
    EXPECT_TRUE(Ask("rows { values: [1, 2, 3] }").ok());
    return absl::CancelledError("gone");
  };
  EXPECT_THAT(Ask(large, meanwhile).status(), Fails(Code::kCancelled, "gone"));
  EXPECT_TRUE(Ask(large).ok());
}

TEST_F(EngineTest, TypedTensorsGetTypedAnswers) {
  Serve(Classifier());
  const ModelInferResponse response = Infer(R"(id: "q"
      inputs { name: "colour" datatype: "BYTES" shape: 2 contents { bytes_contents: ["red", "\xff"] } }
      inputs { name: "x2" datatype: "INT32" shape: [2, 1] contents { int_contents: [-1, 0] } }
      inputs { name: "x1" datatype: "FP32" shape: 2 contents { fp32_contents: [0.5, 0] } }
      outputs { name: "ood_score" } outputs { name: "is_ood" } outputs { name: "error" })")
                                          .value();
  const auto& colours = Classifier().schema().features(2).categories();
  const double red = std::ranges::find(colours, "red") - colours.begin();
  EXPECT_EQ(response.id(), "q");
  EXPECT_TRUE(response.raw_output_contents().empty());
  EXPECT_THAT(response.outputs(0).contents().fp64_contents(),
              ElementsAre(Local({0.5, -1, red}).ood_score[0], ::testing::IsNan()));
  EXPECT_TRUE(response.outputs(1).contents().bool_contents(1));
  EXPECT_THAT(response.outputs(2).contents().bytes_contents(), ElementsAre("", HasSubstr("UTF-8")));
}

TEST_F(EngineTest, AFaultyTensorIsAStatus) {
  Serve(Regressor());
  const std::string sound = R"(datatype: "INT8" shape: [1, 3] } raw_input_contents: "abc" )";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"(datatype: "FP64" shape: [1, 2] })", "shape [1, 2], but the model takes [rows, 3]"},
           {R"(datatype: "FP64" shape: [-1, 3] })", "shape [-1, 3]"},
           {R"(datatype: "FP64" })", "shape []"},
           {R"(datatype: "FP64" shape: [1, 3] contents { fp32_contents: [1, 2, 3] } })", "need 3"},
           {R"(datatype: "FP32" shape: [1, 3] } raw_input_contents: "abc")", "need 12"},
           {R"(datatype: "BYTES" shape: [1, 3] } raw_input_contents: "abcde")", "cut short"},
           {R"(datatype: "FP8" shape: [1, 3] })", "\"FP8\""},
           {sound + R"(raw_input_contents: "")", "raw contents for 2"},
           {sound + R"(outputs { name: "median" })", "no output \"median\""},
           {sound + R"(parameters { key: "explain" value { string_param: "all" } })", "number"},
       }) {
    EXPECT_THAT(Infer("inputs { name: \"input\" " + text).status(),
                Fails(Code::kInvalidArgument, cause));
  }
  EXPECT_TRUE(Infer("inputs { name: \"input\" " + sound).ok());
  EXPECT_EQ(Infer(R"(inputs { name: "input" shape: [9000000000000000000, 3] })").status().code(),
            Code::kResourceExhausted);
}

TEST_F(EngineTest, AModelWithoutCalibrationVouchesForNoRow) {
  v1::Model model = Regressor();
  model.clear_calibration();
  Serve(model);
  const v1::Prediction answer = Ask("rows { values: [1, 2, 3] }").value().predictions(0);
  EXPECT_FALSE(answer.has_is_ood() || answer.has_ood_p_value());
  inference::ModelMetadataResponse metadata;
  ASSERT_TRUE(DescribeTensors(*model_, metadata).ok());
  EXPECT_THAT(metadata.DebugString(),
              ::testing::AllOf(HasSubstr("ood_score"), Not(HasSubstr("is_ood"))));
}

TEST(TensorTest, LargeIntegersAndPythonsNoneAreReadAsTheyAreMeant) {
  const auto schema = Parse<v1::Schema>(R"(
      features { name: "id" categories: ["9007199254740992", "9007199254740993"] }
      features { name: "colour" categories: "red" may_be_missing: true }
      features { name: "garage" categories: ["None", "Built-in"] })");
  const Rows rows = Decode(Parse<ModelInferRequest>(R"(
      inputs { name: "id" datatype: "INT64" shape: 1 contents { int64_contents: 9007199254740993 } }
      inputs { name: "colour" datatype: "BYTES" shape: 1 contents { bytes_contents: "None" } }
      inputs { name: "garage" datatype: "BYTES" shape: 1 contents { bytes_contents: "None" } })"),
                           RowDecoder(schema))
                        .value();
  EXPECT_THAT(rows.values, ElementsAre(1, ::testing::IsNan(), 0));
  EXPECT_TRUE(rows.errors.empty());
}

TEST(MemoryBudgetTest, LargeSharesLeaveRoomForSmallOnes) {
  constexpr size_t kMiB = size_t{1} << 20;
  MemoryBudget budget(80 * kMiB);
  MemoryBudget::Share first(budget), second(budget), small(budget);
  EXPECT_THAT(first.Hold(71 * kMiB), Fails(Code::kResourceExhausted, "leaves 70 MiB"));
  EXPECT_FALSE(budget.TakeShortage());
  EXPECT_TRUE(first.Hold(70 * kMiB).ok());
  EXPECT_THAT(second.Hold(kMiB), Fails(Code::kResourceExhausted, "try again later"));
  EXPECT_TRUE(budget.TakeShortage());
  EXPECT_TRUE(small.Hold(kMiB / 8).ok());
  EXPECT_FALSE(budget.exhausted());

  std::list<MemoryBudget::Share> crowd;
  while (crowd.emplace_back(budget).Hold(kMiB / 128).ok()) continue;
  EXPECT_TRUE(budget.exhausted());
  first.KeepAtMost(kMiB);
  EXPECT_TRUE(second.Hold(kMiB).ok());
}

TEST(ImageRequestTest, PixelsComeFlatOrInTheImagesShape) {
  const auto schema = Parse<v1::Schema>("image { height: 2 width: 3 channels: 1 }");
  const RowDecoder decoder(schema);
  const auto decode = [&](const std::string& shape) {
    return Decode(Parse<ModelInferRequest>(R"(raw_input_contents: "\0\1\2\3\4\377"
        inputs { name: "input" datatype: "UINT8" shape: )" +
                                           shape + "}"),
                  decoder);
  };
  const auto pixels = ElementsAre(0, 1, 2, 3, 4, 255);
  for (const char* shape : {"[1, 6]", "[1, 2, 3]", "[1, 2, 3, 1]"}) {
    EXPECT_THAT(decode(shape).value().values, pixels);
  }
  EXPECT_THAT(decode("[1, 3, 2]").status(), Fails(Code::kInvalidArgument, "[rows, 2, 3, 1]"));
  EXPECT_THAT(Decode(Packed({schema, {6, {0, 1, 2, 3, 4, 255}}}), decoder).value().values, pixels);
}

TEST(SchedulerTest, AShortLoopOvertakesALongOneThatIsThenAbandoned) {
  Scheduler scheduler(2);
  std::atomic<bool> begun = false, overtaken = false;
  auto endless = std::async(std::launch::async, [&] {
    return scheduler.Run(
        std::numeric_limits<size_t>::max(), [&](size_t) { begun = true; },
        [&] { return overtaken.load(); });
  });
  while (!begun) std::this_thread::yield();
  std::vector<int> runs(50);
  EXPECT_TRUE(scheduler.Run(
      runs.size(), [&](size_t i) { ++runs[i]; }, [] { return false; }));
  EXPECT_THAT(runs, ::testing::Each(1));
  overtaken = true;
  EXPECT_FALSE(endless.get());
}

}  // namespace
}  // namespace farpoint::server
