// Asks a served model about one row: predict_example HOST:PORT MODEL VALUE...
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "farpoint/client.h"

namespace {

// A row holds numbers, and the indices of categories.
double ValueOf(const farpoint::v1::Feature& feature, const std::string& text) {
  const auto& categories = feature.categories();
  if (categories.empty()) return std::strtod(text.c_str(), nullptr);
  const auto found = std::ranges::find(categories, text);
  return found == categories.end() ? farpoint::kUnseen
                                   : static_cast<double>(found - categories.begin());
}

absl::Status Run(const std::string& server, const std::string& name,
                 const std::vector<std::string>& values) {
  FARPOINT_ASSIGN_OR_RETURN(const auto client, farpoint::Client::Create({.server = server}));
  FARPOINT_ASSIGN_OR_RETURN(const auto model, client.GetModel({name}));
  const farpoint::v1::Schema& schema = model.summary().schema();

  if (values.size() != schema.features_size()) {
    return farpoint::Invalid("give one value for each of ", schema.features_size(), " features");
  }
  farpoint::Rows rows{.width = values.size()};
  for (int i = 0; i < schema.features_size(); ++i) {
    rows.values.push_back(ValueOf(schema.features(i), values[i]));
  }

  FARPOINT_ASSIGN_OR_RETURN(const auto answers,
                            client.Predict({name}, schema, rows, {.explain = 1}));
  for (const farpoint::OutputColumn& column : answers.columns) {
    std::cout << column.name << ": "
              << (column.texts.empty() ? absl::StrCat(column.numbers[0]) : column.texts[0]) << "\n";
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
