#include "cli/answerer.h"

#include <utility>

namespace farpoint::cli {

absl::StatusOr<Answerer> OpenAnswerer(const std::string& model, const ClientOptions& connection,
                                      ThreadPool& pool) {
  if (connection.server.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(const auto predictor, Predictor::Load(model));
    return LocalAnswerer(predictor, pool);
  }
  FARPOINT_ASSIGN_OR_RETURN(const Client client, Client::Create(connection));
  FARPOINT_ASSIGN_OR_RETURN(ModelId id, ParseModelId(model));
  FARPOINT_ASSIGN_OR_RETURN(const v1::GetModelResponse served, client.GetModel(id));
  id.version = served.version();
  const auto answer = [client, id, summary = served.summary()](
                          const Rows& rows, const PredictOptions& options,
                          const RowText& text) -> Answerer::Answer {
    FARPOINT_ASSIGN_OR_RETURN(Answers answers,
                              client.Predict(id, summary.schema(), rows, options, text));
    if (answers.checksum != summary.checksum()) {
      return absl::AbortedError("the served model was replaced during the run; run it again");
    }
    return std::move(answers.columns);
  };
  Answerer answerer{served.summary(), connection.batch_rows, answer, true};
  if (served.logs_rows()) answerer.id_columns = {"id", served.summary().schema().id_column()};
  return answerer;
}

}  // namespace farpoint::cli
