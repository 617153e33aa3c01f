#include "server/codec/inference_codec.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "data/table/text.h"
#include "server/codec/limits.h"
#include "server/codec/native_codec.h"
#include "server/codec/native_json.h"

namespace farpoint::server {
namespace {

using inference::ModelInferRequest;
using inference::Parameter;
using inference::Tensor;
using Kind = OutputColumn::Kind;

static_assert(std::endian::native == std::endian::little, "raw contents are copied as they lie");

constexpr const char* kMatrixName = "input";

// Puts a tensor's elements, in their order, into `width` features of each row from `first` on.
class Cells {
 public:
  Cells(const RowDecoder& decoder, size_t first, size_t width, Rows& rows)
      : decoder_(decoder), first_(first), width_(width), rows_(rows), feature_(first) {}

  size_t size() const { return rows_.size() * width_; }

  template <typename Number>
  void Add(Number number) {
    if constexpr (std::is_same_v<Number, bool>) {
      decoder_.SetFlag(rows_, row_, feature_, number);
    } else if (std::is_integral_v<Number> && !decoder_.schema().has_image() &&
               std::abs(static_cast<double>(number)) >= kLeastInexactInteger) {
      decoder_.SetText(rows_, row_, feature_, std::to_string(number));
    } else {
      decoder_.SetNumber(rows_, row_, feature_, static_cast<double>(number));
    }
    Advance();
  }

  void Add(std::string_view text) {
    if (IsUtf8(text)) {
      SetText(decoder_, rows_, row_, feature_, IsPythonsGap(text) ? "" : text);
    } else {
      rows_.errors.try_emplace(row_, "a tensor holds text that is not UTF-8");
    }
    Advance();
  }

 private:
  // Triton's client sends None and NaT as those words. Either may be a category, though.
  bool IsPythonsGap(std::string_view text) const {
    if ((text != "None" && text != "NaT") || decoder_.schema().has_image()) return false;
    const auto& categories = decoder_.schema().features(static_cast<int>(feature_)).categories();
    return std::ranges::find(categories, text) == categories.end();
  }

  void Advance() {
    if (++feature_ < first_ + width_) return;
    feature_ = first_;
    ++row_;
  }

  const RowDecoder& decoder_;
  const size_t first_, width_;
  Rows& rows_;
  size_t row_ = 0, feature_;
};

absl::Status CheckCount(size_t found, size_t count, const char* unit) {
  if (found == count) return absl::OkStatus();
  return Invalid("it holds ", Count(found, unit), ", but its shape and datatype need ", count);
}

// `raw` is null if the contents are typed.
template <typename Number, typename Field>
absl::Status ReadNumbers(const Field& typed, const std::string* raw, Cells& cells) {
  if (!raw) {
    FARPOINT_RETURN_IF_ERROR(CheckCount(typed.size(), cells.size(), "element"));
    for (const auto number : typed) cells.Add(number);
    return absl::OkStatus();
  }
  FARPOINT_RETURN_IF_ERROR(CheckCount(raw->size(), cells.size() * sizeof(Number), "byte"));
  for (size_t at = 0; at < raw->size(); at += sizeof(Number)) {
    Number number;
    std::memcpy(&number, raw->data() + at, sizeof number);
    cells.Add(static_cast<typename Field::value_type>(number));
  }
  return absl::OkStatus();
}

absl::Status ReadTexts(const inference::TensorContents& typed, const std::string* raw,
                       Cells& cells) {
  size_t count = 0;
  const auto add = [&](std::string_view text) {
    if (++count <= cells.size()) cells.Add(text);
  };
  std::ranges::for_each(typed.bytes_contents(), add);
  for (std::string_view rest = raw ? *raw : std::string_view(); !rest.empty();) {
    uint32_t size = 0;
    if (rest.size() >= sizeof size) std::memcpy(&size, rest.data(), sizeof size);
    if (rest.size() < sizeof size + size) return Invalid("its last element is cut short");
    add(rest.substr(sizeof size, size));
    rest.remove_prefix(sizeof size + size);
  }
  return CheckCount(count, cells.size(), "element");
}

absl::Status ReadElements(const Tensor& tensor, const std::string* raw, Cells& cells) {
  const inference::TensorContents& typed = tensor.contents();
  const std::string& type = tensor.datatype();
  if (raw && typed.ByteSizeLong() > 0) return Invalid("it has both raw and typed contents");
  if (type == "FP64") return ReadNumbers<double>(typed.fp64_contents(), raw, cells);
  if (type == "FP32") return ReadNumbers<float>(typed.fp32_contents(), raw, cells);
  if (type == "INT64") return ReadNumbers<int64_t>(typed.int64_contents(), raw, cells);
  if (type == "INT32") return ReadNumbers<int32_t>(typed.int_contents(), raw, cells);
  if (type == "INT16") return ReadNumbers<int16_t>(typed.int_contents(), raw, cells);
  if (type == "INT8") return ReadNumbers<int8_t>(typed.int_contents(), raw, cells);
  if (type == "UINT64") return ReadNumbers<uint64_t>(typed.uint64_contents(), raw, cells);
  if (type == "UINT32") return ReadNumbers<uint32_t>(typed.uint_contents(), raw, cells);
  if (type == "UINT16") return ReadNumbers<uint16_t>(typed.uint_contents(), raw, cells);
  if (type == "UINT8") return ReadNumbers<uint8_t>(typed.uint_contents(), raw, cells);
  if (type == "BOOL") return ReadNumbers<uint8_t>(typed.bool_contents(), raw, cells);
  if (type == "BYTES") return ReadTexts(typed, raw, cells);
  return Invalid("its datatype is ", Quote(type),
                 "; send FP64, FP32, an integer type, BOOL or BYTES");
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
  const bool is_raw = !request.raw_input_contents().empty();
  Cells cells(decoder, first, width, rows);
  return At(place,
            ReadElements(tensor, is_raw ? &request.raw_input_contents(index) : nullptr, cells));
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
  if (request.inputs_size() == 1 && request.inputs(0).name() == kMatrixName) {
    return ReadTensor(request, 0, decoder, RowShapes(decoder.schema()), 0, rows.width, rows);
  }
  std::vector<std::string> names;
  for (const Tensor& tensor : request.inputs()) names.push_back(tensor.name());
  const absl::StatusOr<std::vector<size_t>> positions = decoder.Locate(std::move(names));
  if (!positions.ok()) {
    return Invalid(positions.status().message(), " (a tensor of whole rows is named \"input\")");
  }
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
  if (parameter.ByteSizeLong() == 0) return Json::object();  // It holds nothing that can be read.
  return is_flag ? Json(number != 0) : Json(number);
}

// A model without calibration has no `is_ood` tensor: BOOL has no null, and false would mislead.
std::vector<OutputColumn> Outputs(const ServedModel& model, const Predictions& predictions) {
  std::vector<OutputColumn> columns = ToColumns(model.predictor->schema(), predictions);
  if (model.predictor->summary().calibration_rows() == 0) {
    std::erase_if(columns, [](const OutputColumn& column) { return column.kind == Kind::kFlag; });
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

absl::Status Encode(const ModelInferRequest& request, const Query& query,
                    const Predictions& predictions, inference::ModelInferResponse& response) {
  const ServedModel& model = *query.model;
  response.set_model_name(model.name);
  response.set_model_version(std::to_string(model.version));
  response.set_id(request.id());
  (*response.mutable_parameters())["checksum"].set_string_param(
      model.predictor->summary().checksum());
  const std::vector<OutputColumn> columns = Outputs(model, predictions);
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
