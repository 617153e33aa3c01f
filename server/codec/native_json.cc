#include "server/codec/native_json.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "data/table/column_options.h"
#include "data/table/text.h"
#include "data/write/table_writer.h"
#include "model/outputs/decisions.h"
#include "server/codec/limits.h"

namespace farpoint::server {
namespace {

void ReadCell(Json& cell, google::protobuf::Value& value) {
  if (cell.is_string()) {
    value.set_string_value(std::move(cell.get_ref<std::string&>()));
  } else if (cell.is_number_integer() && std::abs(cell.get<double>()) >= kLeastInexactInteger) {
    value.set_string_value(Dump(cell));
  } else if (cell.is_number()) {
    value.set_number_value(cell.get<double>());
  } else if (cell.is_boolean()) {
    value.set_bool_value(cell.get<bool>());
  } else if (cell.is_array() && cell.size() <= kMaxFeatures &&
             std::ranges::all_of(cell,
                                 [](const Json& item) { return NumberOrGap(item).has_value(); })) {
    google::protobuf::ListValue& list = *value.mutable_list_value();
    for (const Json& item : cell)
      list.add_values()->set_number_value(NumberOrGap(item).value_or(NAN));
  } else if (cell.is_structured()) {
    value.mutable_struct_value();  // In a feature, this becomes the row's error.
  }
}

// An image may come as lists of lists.
absl::Status ReadValues(const Json& list, size_t index, v1::Row& row) {
  for (const Json& value : list) {
    if (value.is_array()) {
      FARPOINT_RETURN_IF_ERROR(ReadValues(value, index, row));
    } else if (const std::optional<double> number = NumberOrGap(value)) {
      row.add_values(*number);
    } else {
      return WrongField(absl::StrCat("rows[", index, "][", row.values_size(), "]"), value,
                        "a number, or the whole row as an object with a key for each column");
    }
  }
  return absl::OkStatus();
}

absl::Status ReadRows(Json& rows, v1::PredictRequest& request) {
  if (!rows.is_array()) return WrongField("\"rows\"", rows, "a list with an object for each row");
  for (size_t i = 0; i < rows.size(); ++i) {
    Json given = std::move(rows[i]);  // Freed as the message grows.
    v1::Row& row = *request.add_rows();
    if (given.is_array()) {
      FARPOINT_RETURN_IF_ERROR(ReadValues(given, i, row));
    } else if (given.is_object()) {
      if (given.empty()) given[""] = nullptr;  // Or it could not be told from an empty list.
      for (auto& [name, cell] : given.get_ref<Json::object_t&>()) {
        ReadCell(cell, (*row.mutable_features())[name]);
      }
    } else {
      return WrongField(absl::StrCat("rows[", i, "]"), given,
                        "an object with a key for each column");
    }
  }
  return absl::OkStatus();
}

absl::Status ReadColumns(const Json& names, v1::PredictRequest& request) {
  if (!names.is_array()) return WrongField("\"columns\"", names, "a list of names");
  for (const Json& name : names) {
    if (!name.is_string()) {
      return WrongField(absl::StrCat("columns[", request.columns_size(), "]"), name, "a name");
    }
    request.add_columns(name.get<std::string>());
  }
  return absl::OkStatus();
}

// The Open Inference Protocol has no lists or objects among its parameters, so these two also take
// the text that the command line does.
constexpr size_t kMostOptionBytes = 1 << 16;

bool IsShortText(const Json& value) {
  return value.is_string() && value.get_ref<const std::string&>().size() <= kMostOptionBytes;
}

absl::Status ReadNumbers(const google::protobuf::FieldDescriptor* field, const Json& value,
                         v1::PredictRequest& request) {
  const auto wrong = [&] {
    return WrongField(Quote(field->name()), value,
                      R"(numbers, as in [0.1, 0.9] or, for a parameter, "0.1,0.9")");
  };
  const auto add = [&](double number) {
    v1::PredictRequest::GetReflection()->AddDouble(&request, field, number);
  };
  if (IsShortText(value)) {
    for (const absl::string_view text : absl::StrSplit(value.get_ref<const std::string&>(), ',')) {
      double number = 0;
      if (!absl::SimpleAtod(text, &number)) return wrong();
      add(number);
    }
    return absl::OkStatus();
  }
  if (value.is_object()) return wrong();
  for (const Json& number : value) {  // A lone number is its own only element.
    if (!number.is_number()) return wrong();
    add(number.get<double>());
  }
  return absl::OkStatus();
}

absl::Status ReadRowIds(const Json& ids, v1::PredictRequest& request) {
  if (!ids.is_array() || ids.size() != request.rows_size()) {
    return WrongField("\"ids\"", ids, "a list with one ID for each row");
  }
  for (int row = 0; row < request.rows_size(); ++row) {
    const Json& id = ids[row];
    if (id.is_structured())
      return WrongField(absl::StrCat("ids[", row, "]"), id, "text or a number");
    if (!id.is_null())
      request.mutable_rows(row)->set_id(id.is_string() ? id.get<std::string>() : Dump(id));
  }
  return absl::OkStatus();
}

absl::Status ReadField(const std::string& name, const Json& value, v1::PredictRequest& request) {
  if (name == "columns") return ReadColumns(value, request);
  if (name == "ids") return ReadRowIds(value, request);
  if (name != "id_column") return ReadOption(name, value, request);
  if (!value.is_string()) return WrongField(Quote(name), value, "the name of a column");
  request.set_id_column(value.get<std::string>());
  return absl::OkStatus();
}

// {"y": [1.5, null]}. Numbers among texts become text, and null becomes a gap.
absl::Status ReadTargetLists(const Json& targets, TargetColumns& columns) {
  constexpr const char* kWanted = "an object with a list for each target";
  if (!targets.is_object()) return WrongField("\"targets\"", targets, kWanted);
  for (const auto& [name, cells] : targets.get_ref<const Json::object_t&>()) {
    if (!cells.is_array()) return WrongField("target " + Quote(name), cells, "a list");
    v1::Column& column = *columns.Add();
    column.set_name(name);
    const auto is_number = [](const Json& cell) { return cell.is_number() || cell.is_null(); };
    const bool numbers = std::all_of(cells.begin(), cells.end(), is_number);
    for (const Json& cell : cells) {
      if (numbers) {
        column.add_numbers(NumberOrGap(cell).value_or(kMissing));
      } else {
        column.add_texts(cell.is_string() ? cell.get<std::string>()
                         : cell.is_null() ? ""
                                          : Dump(cell));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status ReadCosts(const Json& value, v1::PredictRequest& request) {
  if (IsShortText(value)) {
    FARPOINT_ASSIGN_OR_RETURN(const auto costs, ParseCosts(value.get_ref<const std::string&>()));
    request.mutable_costs()->insert(costs.begin(), costs.end());
    return absl::OkStatus();
  }
  if (!value.is_object() ||
      !std::all_of(value.begin(), value.end(), [](const Json& cost) { return cost.is_number(); })) {
    return WrongField("\"costs\"", value,
                      R"(costs by class, as in {"bad": 15} or, for a parameter, "bad=15")");
  }
  for (const auto& [label, cost] : value.get_ref<const Json::object_t&>())
    (*request.mutable_costs())[label] = cost.get<double>();
  return absl::OkStatus();
}

}  // namespace

const google::protobuf::FieldDescriptor* FindOption(const std::string& name) {
  const auto* field = v1::PredictRequest::descriptor()->FindFieldByName(name);
  return field && (!field->message_type() || field->is_map()) &&
                 field->cpp_type() != google::protobuf::FieldDescriptor::CPPTYPE_STRING
             ? field
             : nullptr;
}

absl::Status ReadOption(const std::string& name, const Json& value, v1::PredictRequest& request) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Reflection& fields = *v1::PredictRequest::GetReflection();
  const Field* field = FindOption(name);
  if (!field) {
    std::vector<std::string> known = {"rows", "columns", "ids", "id_column"};
    for (int i = 0; i < v1::PredictRequest::descriptor()->field_count(); ++i) {
      const std::string other(v1::PredictRequest::descriptor()->field(i)->name());
      if (FindOption(other)) known.push_back(other);
    }
    return Invalid("there is no field ", Quote(name), "; there are ", QuoteList(known));
  }
  if (value.is_null()) return absl::OkStatus();
  if (field->is_map()) return ReadCosts(value, request);
  if (field->is_repeated()) return ReadNumbers(field, value, request);
  if (field->cpp_type() == Field::CPPTYPE_BOOL) {
    if (!value.is_boolean()) return WrongField(Quote(name), value, "true or false");
    fields.SetBool(&request, field, value.get<bool>());
  } else if (field->cpp_type() == Field::CPPTYPE_DOUBLE) {
    if (!value.is_number()) return WrongField(Quote(name), value, "a number");
    fields.SetDouble(&request, field, value.get<double>());
  } else {
    const bool wide = field->cpp_type() == Field::CPPTYPE_INT64;
    const auto number = WholeNumber(value, wide ? INT64_MAX : INT32_MAX);
    if (!number) return WrongField(Quote(name), value, "a whole number that is not negative");
    wide ? fields.SetInt64(&request, field, *number)
         : fields.SetInt32(&request, field, static_cast<int>(*number));
  }
  return absl::OkStatus();
}

absl::Status ReadJsonRequest(std::string body, MemoryBudget::Share& memory,
                             v1::PredictRequest& request, TargetColumns* targets) {
  FARPOINT_ASSIGN_OR_RETURN(Json object, ParseJsonObject(std::move(body), memory));
  // KServe's V1 protocol and TensorFlow Serving share this path, and call the rows "instances".
  const std::string key =
      object.contains("instances") && !object.contains("rows") ? "instances" : "rows";
  FARPOINT_RETURN_IF_ERROR(ReadRows(object[key], request));
  object.erase(key);
  object.erase("signature_name");
  if (targets && object.contains("targets")) {
    FARPOINT_RETURN_IF_ERROR(ReadTargetLists(object["targets"], *targets));
    object.erase("targets");
  }
  for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
    FARPOINT_RETURN_IF_ERROR(ReadField(name, value, request));
  }
  return absl::OkStatus();
}

absl::Status Encode(const v1::PredictRequest& /*request*/, const Query& query,
                    const Predictions& predictions, JsonPredictions& response) {
  const ServedModel& model = *query.model;
  const std::vector<OutputColumn> columns = ToColumns(model.predictor->schema(), predictions);
  const TableWriter writer(OutputFormat::kJsonLines,
                           std::vector<std::string>(query.ids.size() > 0, "id"), columns);
  std::string& text = response.text;
  text = absl::StrCat(R"({"model":)", Dump(model.name), R"(,"version":)", model.version,
                      R"(,"checksum":")", model.predictor->summary().checksum(),
                      R"(","predictions":[)");
  for (size_t row = 0; row < predictions.rows; ++row) {
    writer.AppendRow(query.ids, columns, row, text);
    text.pop_back();  // The end of its line.
    if (row + 1 < predictions.rows) text += ',';
  }
  text += "]}\n";
  return absl::OkStatus();
}

}  // namespace farpoint::server
