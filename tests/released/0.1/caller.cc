// A program written against release 0.1, which uses all that its two headers declare.
//
//   caller FOLDER HOST:PORT SCRATCH_FILE
//
// FOLDER is tests/released/1, and the server has its ddgp.farpoint. Prints each check that fails.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <iostream>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "farpoint/client.h"
#include "farpoint/predict.h"

namespace {

using farpoint::OutputColumn;
using farpoint::Predictions;
using farpoint::Predictor;
using farpoint::Rows;

int failures = 0;

void Check(bool holds, int line) {
  if (holds) return;
  ++failures;
  std::cerr << "the check on line " << line << " failed\n";
}
#define EXPECT(...) Check(__VA_ARGS__, __LINE__)

bool Same(const std::vector<double>& a, const std::vector<double>& b) {
  return std::ranges::equal(
      a, b, [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

bool Near(double x, double y) { return std::abs(x - y) < 1e-3 + 0.01 * std::abs(y); }

// An ordinary row, one with a gap, one with a new category, and one that could not be read.
Rows SomeRows() {
  Rows rows{3, {0.3, 0.1, 1, -0.8, farpoint::kMissing, 0, 0, 0, farpoint::kUnseen, 0, 0, 0}, {}};
  rows.errors[3] = "unreadable";
  return rows;
}

void UseHelpers() {
  const absl::Status status = farpoint::At("here", farpoint::Invalid("row ", 1));
  EXPECT(absl::IsInvalidArgument(status) && status.message() == "here: row 1");

  EXPECT(farpoint::AvailableCores() >= 1);
  farpoint::ThreadPool pool(2);
  std::atomic<size_t> sum = 0;
  pool.Run(5, [&](size_t i) { sum += i; });
  EXPECT(pool.threads() == 2 && sum == 10);

  farpoint::Dataset data{farpoint::v1::Schema(), SomeRows(), Rows{.width = 1}, {0, 0, 1, 1}};
  const std::span<double> first = data.inputs[0];
  first[1] = 7;
  const std::span<const double> seen = std::as_const(data.inputs)[0];
  EXPECT(seen[1] == 7 && data.inputs.values[1] == 7 && data.inputs.size() == 4);
  EXPECT(data.targets.size() == 0 && data.groups.size() == 4 && data.schema.features().empty());
  EXPECT(std::isnan(farpoint::kMissing) && farpoint::kUnseen == -1);
}

absl::Status UseFiles(const std::string& path, const std::string& scratch) {
  FARPOINT_ASSIGN_OR_RETURN(const farpoint::v1::Model model, farpoint::LoadModel(path));
  EXPECT(farpoint::Checksum(model) == "a5ee90c3" && model.family() == "ddgp");
  EXPECT(farpoint::LoadModel(path, farpoint::kMaxModelBytes).ok());
  EXPECT(absl::IsResourceExhausted(farpoint::LoadModel(path, 100).status()));

  const std::string bytes = farpoint::SerializeModel(model);
  FARPOINT_ASSIGN_OR_RETURN(const farpoint::v1::Model parsed, farpoint::ParseModel(bytes));
  FARPOINT_RETURN_IF_ERROR(farpoint::SaveModel(parsed, scratch));
  FARPOINT_ASSIGN_OR_RETURN(farpoint::v1::Model saved, farpoint::LoadModel(scratch));
  FARPOINT_ASSIGN_OR_RETURN(const std::shared_ptr<const Predictor> predictor,
                            Predictor::Create(std::move(saved)));
  EXPECT(predictor->summary().checksum() == "a5ee90c3");
  EXPECT(predictor->model().calibration().ood_scores_size() == 9);
  return absl::OkStatus();
}

absl::Status UseRegression(const Predictor& predictor) {
  const farpoint::v1::Schema& schema = predictor.schema();
  EXPECT(schema.task() == farpoint::v1::TASK_REGRESSION && farpoint::RowWidth(schema) == 3);
  EXPECT(schema.features(2).categories(1) == "red" && schema.features(1).may_be_missing());

  const Rows rows = SomeRows();
  FARPOINT_ASSIGN_OR_RETURN(const Predictions plain, predictor.Predict(rows));
  EXPECT(plain.options.false_alarm_rate == 0.1 && plain.options.interval_level == 0.95);
  EXPECT(!plain.options.detail && plain.options.explain == 0 && plain.detail.empty());

  const farpoint::PredictOptions options{0.2, 0.5, true, 2};
  farpoint::ThreadPool pool(2);
  FARPOINT_ASSIGN_OR_RETURN(const Predictions p, predictor.Predict(rows, options, &pool));
  EXPECT(p.rows == 4 && Near(p.mean[0], 0.7271) && Near(p.variance[0], 0.1161));
  EXPECT(Near(p.variance[0], p.variance_noise[0] + p.variance_parametric[0] +
                                 p.variance_nonparametric[0] + p.variance_propagated[0]));
  EXPECT(plain.lower[0] < p.lower[0] && p.lower[0] < p.mean[0] && p.mean[0] < p.upper[0]);
  EXPECT(Near(p.distributional_entropy[0], -0.9536) && p.ood_score[2] > p.ood_score[0]);
  EXPECT(p.imputed[1] == 1 && p.is_ood[2] == 1 && p.ood_p_value[2] == 0.1);
  EXPECT(p.error[0].empty() && p.error[3] == "unreadable" && std::isnan(p.mean[3]));
  EXPECT(p.blamed == 2 && p.ood_features[4] == 2 && p.ood_features[6] == -1);
  EXPECT(p.detail_names.at(0) == "variance_nonparametric_layer_1");
  EXPECT(p.detail.size() == 4 * p.detail_names.size());

  FARPOINT_ASSIGN_OR_RETURN(Predictions steps, predictor.Prepare(rows, options));
  predictor.Fill(rows, 1, 4, steps);
  predictor.Fill(rows, 0, 1, steps);
  EXPECT(Same(steps.mean, p.mean) && Same(steps.ood_score, p.ood_score));
  steps.Fail(0, "refused");
  EXPECT(steps.error[0] == "refused" && steps.is_ood[0] == 1 && std::isnan(steps.mean[0]));

  const std::vector<OutputColumn> columns = farpoint::ToColumns(schema, plain);
  EXPECT(columns.at(0).name == "mean" && Same(columns[0].numbers, plain.mean));
  EXPECT(columns[0].kind == OutputColumn::Kind::kNumber);
  EXPECT(columns.at(11).name == "is_ood" && columns[11].kind == OutputColumn::Kind::kFlag);
  EXPECT(columns.at(12).name == "imputed" && columns[12].kind == OutputColumn::Kind::kCount);
  EXPECT(columns.at(13).texts == plain.error && columns[13].kind == OutputColumn::Kind::kText);
  EXPECT(farpoint::ToColumns(schema, Predictions()).at(13).name == "error");
  return absl::OkStatus();
}

absl::Status UseClassifier(const std::string& path) {
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Load(path));
  const size_t pixels = farpoint::RowWidth(predictor->schema());
  const Rows image{.width = pixels, .values = std::vector<double>(pixels, 100)};
  FARPOINT_ASSIGN_OR_RETURN(const Predictions p, predictor->Predict(image));
  EXPECT(pixels == 36 && Near(p.probabilities.at(0) + p.probabilities.at(1), 1));
  EXPECT(p.probabilities[p.predicted_class[0]] >= 0.5 && p.predictive_entropy[0] > 0);
  return absl::OkStatus();
}

absl::Status UseClient(const std::string& server, const Predictor& local) {
  farpoint::ClientOptions options{.server = server, .tls = false};
  EXPECT(options.tls_ca.empty() && options.tls_cert.empty() && options.tls_key.empty());
  EXPECT(options.tls_server_name.empty() && options.token_file.empty());
  options.deadline = std::chrono::seconds(60);
  options.retries = 1;
  options.batch_rows = 3;
  FARPOINT_ASSIGN_OR_RETURN(const farpoint::Client original, farpoint::Client::Create(options));
  std::optional<farpoint::Client> client = original;

  FARPOINT_ASSIGN_OR_RETURN(const farpoint::ModelId id, farpoint::ParseModelId("ddgp@1"));
  EXPECT(id.name == "ddgp" && id.version == 1);
  FARPOINT_ASSIGN_OR_RETURN(const farpoint::v1::ListModelsResponse listed, client->ListModels());
  EXPECT(listed.models(0).name() == "ddgp" && listed.models(0).default_version() == 1);
  FARPOINT_ASSIGN_OR_RETURN(const farpoint::v1::GetModelResponse served, client->GetModel(id));
  EXPECT(absl::IsNotFound(client->GetModel({"ddgp", 2}).status()));

  const farpoint::v1::Schema& schema = served.summary().schema();
  const Rows rows = SomeRows();
  FARPOINT_ASSIGN_OR_RETURN(const Predictions p, local.Predict(rows, {.explain = 1}));
  FARPOINT_ASSIGN_OR_RETURN(const farpoint::Answers answers,
                            client->Predict({"ddgp"}, schema, rows, {.explain = 1}));
  EXPECT(answers.version == 1 && answers.checksum == "a5ee90c3");
  EXPECT(std::ranges::equal(answers.columns, farpoint::ToColumns(schema, p),
                            [](const OutputColumn& a, const OutputColumn& b) {
                              return a.name == b.name && a.kind == b.kind && a.texts == b.texts &&
                                     Same(a.numbers, b.numbers);
                            }));
  EXPECT(answers.Find("ood_features")->texts[2] == "colour" && answers.Find("none") == nullptr);
  EXPECT(client->Predict(id, schema, rows).ok());

  farpoint::v1::PredictRequest request;
  request.set_model("ddgp");
  auto& features = *request.add_rows()->mutable_features();
  features["a"].set_number_value(0.3);
  features["b"].set_number_value(0.1);
  features["colour"].set_string_value("red");
  FARPOINT_ASSIGN_OR_RETURN(const farpoint::v1::PredictResponse reply, client->Predict(request));
  EXPECT(reply.predictions(0).mean(0) == p.mean[0]);
  return absl::OkStatus();
}

absl::Status Run(const std::string& folder, const std::string& server, const std::string& scratch) {
  UseHelpers();
  FARPOINT_RETURN_IF_ERROR(UseFiles(folder + "/ddgp.farpoint", scratch));
  FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Load(folder + "/ddgp.farpoint"));
  FARPOINT_RETURN_IF_ERROR(UseRegression(*predictor));
  FARPOINT_RETURN_IF_ERROR(UseClassifier(folder + "/dcgp.farpoint"));
  return UseClient(server, *predictor);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const absl::Status status = Run(argv[1], argv[2], argv[3]);
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() && failures == 0 ? 0 : 1;
}
