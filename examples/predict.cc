// Asks a served model about one row: predict_example HOST:PORT MODEL VALUE...
#include <iostream>
#include <string>
#include <vector>

#include "client/client.h"
#include "model/data/feature_parser.h"

namespace {

absl::Status Run(const std::string& server, const std::string& name,
                 const std::vector<std::string>& values) {
  FARPOINT_ASSIGN_OR_RETURN(const auto client, farpoint::Client::Create({.server = server}));
  FARPOINT_ASSIGN_OR_RETURN(const auto model, client.GetModel({name}));
  const farpoint::v1::Schema& schema = model.summary().schema();

  const std::vector<farpoint::FeatureParser> parsers = farpoint::FeatureParsers(schema);
  if (values.size() != parsers.size()) {
    return farpoint::Invalid("give ", farpoint::QuoteList(farpoint::FeatureNames(schema)));
  }
  farpoint::Rows rows{.width = values.size()};
  for (size_t i = 0; i < values.size(); ++i) {
    FARPOINT_ASSIGN_OR_RETURN(rows.values.emplace_back(), parsers[i].FromText(values[i]));
  }

  FARPOINT_ASSIGN_OR_RETURN(const auto answers,
                            client.Predict({name}, schema, rows, {.explain = 1}));
  for (const farpoint::OutputColumn& column : answers.columns) {
    std::cout << column.name << ": "
              << (column.texts.empty() ? farpoint::FormatNumber(column.numbers[0])
                                       : column.texts[0])
              << "\n";
  }
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status =
      argc < 4 ? farpoint::Invalid("usage: predict_example HOST:PORT MODEL VALUE...")
               : Run(argv[1], argv[2], {argv + 3, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
