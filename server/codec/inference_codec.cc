#include "server/codec/inference_codec.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "data/table/text.h"
#include "server/codec/limits.h"
#include "server/codec/native_codec.h"
#include "server/codec/native_json.h"
#include "server/codec/tensor_elements.h"

namespace farpoint::server {
namespace {

using inference::ModelInferRequest;
using inference::Parameter;
using inference::Tensor;
using Kind = OutputColumn::Kind;

constexpr const char* kMatrixName = "input";

// Triton's client sends None and NaT as those words. Either may be a category, though.
bool IsPythonsGap(const v1::Schema& schema, size_t feature, std::string_view text) {
  if ((text != "None" && text != "NaT") || schema.has_image()) return false;
  const auto& categories = schema.features(static_cast<int>(feature)).categories();
  return std::ranges::find(categories, text) == categories.end();
}

// Other servers' parameters that change what a tensor means. To ignore one would give a wrong
// answer.
template <typename Parameters>
absl::Status RefuseExtensions(const Parameters& parameters) {
  for (const auto& [name, parameter] : parameters) {
    const std::string& text = parameter.string_param();
    if (name == "content_type" && text != "np" && text != "pd" && text != "str" &&
        text != "datetime") {
      return Invalid("its content_type is ", Quote(text), "; send plain numbers or UTF-8 text");
    }
    if (name == "classification" || name == "shared_memory_region") {
      return Invalid("this server lacks the extension ", Quote(name), "; leave that parameter out");
    }
  }
  return absl::OkStatus();
}

// Reads input `index` into `width` features from `first` on. A row of it may have any of `shapes`.
absl::Status ReadTensor(const ModelInferRequest& request, int index, const RowDecoder& decoder,
                        const std::vector<std::vector<int64_t>>& shapes, size_t first, size_t width,
                        Rows& rows) {
  const Tensor& tensor = request.inputs(index);
  const auto& shape = tensor.shape();
  const size_t count = rows.size();
  const auto fits = [&](const std::vector<int64_t>& row) {
    return std::equal(row.begin(), row.end(), shape.begin() + 1, shape.end());
  };
  const std::string place = "tensor " + Quote(tensor.name());
  if (shape.empty() || shape[0] != count || !std::ranges::any_of(shapes, fits)) {
    const int shown = std::min(shape.size(), 8);
    return Invalid(place, " has shape [", absl::StrJoin(shape.begin(), shape.begin() + shown, ", "),
                   "], but the model takes [", index == 0 ? "rows" : absl::StrCat(count), ", ",
                   absl::StrJoin(shapes[0], ", "), "]");
  }
  FARPOINT_RETURN_IF_ERROR(At(place, RefuseExtensions(tensor.parameters())));
  const absl::StatusOr<TensorElements> elements = ElementsOf(request, index, count * width);
  if (!elements.ok()) return At(place, elements.status());
  std::string scratch;
  for (size_t row = 0; row < count; ++row) {
    for (size_t i = 0; i < width; ++i) {
      Cell cell = (*elements)(row * width + i, scratch);
      if (IsPythonsGap(decoder.schema(), first + i, cell.text)) cell.text = "";
      if (cell.is_text() && !IsUtf8(cell.text)) {
        rows.errors.try_emplace(row, "a tensor holds text that is not UTF-8");
      } else {
        SetCell(decoder, rows, row, first + i, cell);
      }
    }
  }
  return absl::OkStatus();
}

// The shapes that a row of `input` may have, the advertised one first.
std::vector<std::vector<int64_t>> RowShapes(const v1::Schema& schema) {
  const auto width = static_cast<int64_t>(RowWidth(schema));
  std::vector<std::vector<int64_t>> shapes;
  if (schema.has_image()) {
    const v1::ImageShape& image = schema.image();
    shapes.push_back({image.height(), image.width(), image.channels()});
    if (image.channels() == 1) shapes.push_back({image.height(), image.width()});
  }
  shapes.push_back({width});
  if (width == 1) shapes.emplace_back();
  return shapes;
}

absl::Status ReadInputs(const ModelInferRequest& request, const RowDecoder& decoder, Rows& rows) {
  if (request.inputs().empty()) return Invalid("the request has no input tensor");
  if (!request.raw_input_contents().empty() &&
      request.raw_input_contents_size() != request.inputs_size()) {
    return Invalid("the request has ", Count(request.inputs_size(), "input"),
                   ", but raw contents for ", request.raw_input_contents_size());
  }
  if (IsPositional(request, decoder.schema())) {
    return ReadTensor(request, 0, decoder, RowShapes(decoder.schema()), 0, rows.width, rows);
  }
  std::vector<std::string> names;
  for (const Tensor& tensor : request.inputs()) names.push_back(tensor.name());
  const absl::StatusOr<std::vector<size_t>> positions = decoder.Locate(std::move(names));
  FARPOINT_RETURN_IF_ERROR(positions.status());
  for (size_t i = 0; i < positions->size(); ++i) {
    FARPOINT_RETURN_IF_ERROR(ReadTensor(request, (*positions)[i], decoder, {{1}, {}}, i, 1, rows));
  }
  return absl::OkStatus();
}

// Clients differ in which types they can send, so each will do, and text too.
Json ValueOf(const Parameter& parameter, bool is_flag) {
  double number = parameter.double_param() + static_cast<double>(parameter.int64_param()) +
                  static_cast<double>(parameter.uint64_param()) +
                  parameter.bool_param();  // One is set.
  if (parameter.has_string_param() && !absl::SimpleAtod(parameter.string_param(), &number)) {
    bool flag = false;
    if (!absl::SimpleAtob(parameter.string_param(), &flag)) return parameter.string_param();
    number = flag;
  }
  if (parameter.ByteSizeLong() == 0) return {{"", nullptr}};  // It holds nothing that can be read.
  return is_flag ? Json(number != 0) : Json(number);
}

// A model without calibration has no `is_ood` tensor: BOOL has no null, and false would mislead.
std::vector<OutputColumn> Outputs(const ServedModel& model, const Predictions& predictions) {
  std::vector<OutputColumn> columns = ToColumns(model.predictor->schema(), predictions);
  if (model.predictor->summary().calibration_rows() == 0) {
    std::erase_if(columns, [](const OutputColumn& column) { return column.name == "is_ood"; });
  }
  return columns;
}

// Counts are FP64 too, so that a bad row's can be NaN.
const char* Datatype(const OutputColumn& column) {
  if (column.kind == Kind::kText) return "BYTES";
  return column.kind == Kind::kFlag ? "BOOL" : "FP64";
}

void WriteRaw(const OutputColumn& column, std::string& raw) {
  if (column.kind == Kind::kText) {
    for (const std::string& text : column.texts) {
      const auto size = static_cast<uint32_t>(text.size());
      raw.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
    }
  } else if (column.kind == Kind::kFlag) {
    for (const double flag : column.numbers) raw.push_back(flag != 0 ? 1 : 0);
  } else {
    raw.append(reinterpret_cast<const char*>(column.numbers.data()),
               column.numbers.size() * sizeof(double));
  }
}

void WriteTyped(const OutputColumn& column, inference::TensorContents& contents) {
  if (column.kind == Kind::kText) {
    for (const std::string& text : column.texts) contents.add_bytes_contents(text);
  } else if (column.kind == Kind::kFlag) {
    for (const double flag : column.numbers) contents.add_bool_contents(flag != 0);
  } else {
    contents.mutable_fp64_contents()->Add(column.numbers.begin(), column.numbers.end());
  }
}

// The columns that the request lists, each once, or else all.
absl::StatusOr<std::vector<const OutputColumn*>> Choose(const ModelInferRequest& request,
                                                        const std::vector<OutputColumn>& columns) {
  std::vector<const OutputColumn*> chosen;
  std::vector<std::string> names;
  for (const OutputColumn& column : columns) {
    if (request.outputs().empty()) chosen.push_back(&column);
    names.push_back(column.name);
  }
  for (const inference::RequestedOutput& output : request.outputs()) {
    const auto name = std::ranges::find(names, output.name());
    if (name == names.end()) {
      return Invalid("there is no output ", Quote(output.name()), "; there are ", QuoteList(names));
    }
    FARPOINT_RETURN_IF_ERROR(At("output " + Quote(*name), RefuseExtensions(output.parameters())));
    const OutputColumn* column = &columns[name - names.begin()];
    if (std::ranges::count(chosen, column) == 0) chosen.push_back(column);
  }
  return chosen;
}

void Describe(const std::string& name, const char* datatype, const std::vector<int64_t>& row_shape,
              inference::TensorMetadata& tensor) {
  tensor.set_name(name);
  tensor.set_datatype(datatype);
  tensor.add_shape(-1);
  tensor.mutable_shape()->Add(row_shape.begin(), row_shape.end());
}

size_t CountRows(const ModelInferRequest& request) {
  if (request.inputs().empty() || request.inputs(0).shape().empty()) return 0;
  return std::max<int64_t>(request.inputs(0).shape(0), 0);
}

}  // namespace

// Other parameters, such as Triton's priority, are ignored.
absl::StatusOr<PredictOptions> OptionsOf(const ModelInferRequest& request) {
  v1::PredictRequest native;
  for (const auto& [name, parameter] : request.parameters()) {
    const google::protobuf::FieldDescriptor* field = FindOption(name);
    if (!field) continue;
    const bool is_flag = field->cpp_type() == google::protobuf::FieldDescriptor::CPPTYPE_BOOL;
    FARPOINT_RETURN_IF_ERROR(ReadOption(name, ValueOf(parameter, is_flag), native));
  }
  return OptionsOf(native);
}

absl::StatusOr<RequestSize> SizeOf(const ModelInferRequest& request,
                                   const RowDecoder& /*decoder*/) {
  RequestSize size{.rows = CountRows(request), .echoed_bytes = request.id().size()};
  for (const Tensor& tensor : request.inputs()) size.name_bytes += NameBytes(tensor.name());
  FARPOINT_RETURN_IF_ERROR(CheckNameBytes(size.name_bytes));
  return size;
}

absl::StatusOr<Rows> Decode(const ModelInferRequest& request, const RowDecoder& decoder) {
  Rows rows = decoder.Blank(CountRows(request));
  FARPOINT_RETURN_IF_ERROR(ReadInputs(request, decoder, rows));
  return rows;
}

SentRows AsSent(const ModelInferRequest& request, const RowDecoder& decoder) {
  const v1::Schema& schema = decoder.schema();
  const bool positional = IsPositional(request, schema);
  // A column's cell is the element `first + row * stride` of its tensor.
  struct Column {
    const std::string& name;
    TensorElements elements;
    size_t first, stride;
  };
  std::vector<Column> columns;
  for (int i = 0; i < request.inputs_size(); ++i) {
    const bool matrix = positional && i == 0;
    const size_t stride = matrix ? decoder.width() : 1;
    const absl::StatusOr<TensorElements> elements =
        ElementsOf(request, i, CountRows(request) * stride);
    if (!elements.ok()) continue;  // A tensor that the model does not use may have any shape.
    if (!matrix) columns.push_back({request.inputs(i).name(), *elements, 0, 1});
    for (int j = 0; matrix && j < schema.features_size(); ++j) {
      columns.push_back({schema.features(j).name(), *elements, static_cast<size_t>(j), stride});
    }
  }
  return {[&request, columns = std::move(columns)](size_t row, SentRows::Visitor visit) {
    if (!request.id().empty()) visit("request_id", {request.id()});
    std::string scratch;
    for (const auto& [name, elements, first, stride] : columns) {
      visit(name, elements(first + row * stride, scratch));
    }
  }};
}

// A tensor that is alone, or before one of IDs, holds whole rows unless it is named after a
// feature.
bool IsPositional(const ModelInferRequest& request, const v1::Schema& schema) {
  const bool with_ids = request.inputs_size() == 2 && request.inputs(1).name() == "id";
  if (request.inputs_size() != 1 && !with_ids) return false;
  const std::string& name = request.inputs(0).name();
  return (name == kMatrixName && !with_ids) ||
         std::ranges::count(schema.features(), name, &v1::Feature::name) == 0;
}

absl::Status Encode(const ModelInferRequest& request, const Query& query,
                    const Predictions& predictions, inference::ModelInferResponse& response) {
  const ServedModel& model = *query.model;
  response.set_model_name(model.name);
  response.set_model_version(std::to_string(model.version));
  response.set_id(request.id());
  (*response.mutable_parameters())["checksum"].set_string_param(
      model.predictor->summary().checksum());
  std::vector<OutputColumn> columns = Outputs(model, predictions);
  if (query.ids.size() > 0) columns.push_back({"id", Kind::kText});
  for (size_t row = 0; row < query.ids.size(); ++row)
    columns.back().texts.emplace_back(query.ids[row]);
  FARPOINT_ASSIGN_OR_RETURN(const auto chosen, Choose(request, columns));
  for (const OutputColumn* column : chosen) {
    Tensor& tensor = *response.add_outputs();
    tensor.set_name(column->name);
    tensor.set_datatype(Datatype(*column));
    tensor.add_shape(predictions.rows);
    if (request.raw_input_contents().empty()) {
      WriteTyped(*column, *tensor.mutable_contents());
    } else {
      WriteRaw(*column, *response.add_raw_output_contents());
    }
  }
  return absl::OkStatus();
}

absl::Status DescribeTensors(const ServedModel& model, inference::ModelMetadataResponse& response) {
  const v1::Schema& schema = model.predictor->schema();
  const auto is_numeric = [](const v1::Feature& feature) {
    return feature.categories().empty() && feature.kind() == v1::FEATURE_KIND_UNSPECIFIED;
  };
  if (std::ranges::all_of(schema.features(), is_numeric)) {
    Describe(kMatrixName, schema.has_image() ? "UINT8" : "FP64", RowShapes(schema)[0],
             *response.add_inputs());
  } else {
    for (const v1::Feature& feature : schema.features()) {
      Describe(feature.name(), is_numeric(feature) ? "FP64" : "BYTES", {}, *response.add_inputs());
    }
  }
  FARPOINT_ASSIGN_OR_RETURN(const Predictions none,
                            model.predictor->Predict(model.decoder.Blank(0)));
  for (const OutputColumn& column : Outputs(model, none)) {
    Describe(column.name, Datatype(column), {}, *response.add_outputs());
  }
  return absl::OkStatus();
}

}  // namespace farpoint::server
