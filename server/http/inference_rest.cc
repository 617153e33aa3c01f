#include "server/http/inference_rest.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "data/table/text.h"
#include "farpoint/rows.h"
#include "server/codec/json.h"
#include "server/codec/limits.h"

namespace farpoint::server {
namespace {

using inference::ModelInferRequest;

// Null if `object` lacks it, or is no object.
const Json& Member(const Json& object, const char* key) {
  static const Json& absent = *new Json;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

absl::StatusOr<std::string> TextOf(const Json& object, const std::string& place, const char* key) {
  const Json& value = Member(object, key);
  if (!value.is_string()) return WrongField(place + key, value, "text");
  return value.get<std::string>();
}

template <typename Number>
void Put(Number number, std::string& raw) {
  raw.append(reinterpret_cast<const char*>(&number), sizeof number);
}

template <typename Number>
Number Take(std::string_view& raw) {
  Number number;
  std::memcpy(&number, raw.data(), sizeof number);
  raw.remove_prefix(sizeof number);
  return number;
}

// Appends one element, unless it does not fit the datatype. Null and NaN are gaps.
bool PutElement(const Json& value, const std::string& type, std::string& raw) {
  if (type == "BYTES") {
    if (value.is_object()) return false;
    const std::string text = value.is_string() ? value.get<std::string>()
                             : value.is_null() ? ""
                                               : Dump(value);
    Put(static_cast<uint32_t>(text.size()), raw);
    raw += text;
  } else if (type == "BOOL") {
    if (!value.is_boolean()) return false;
    Put<uint8_t>(value.get<bool>(), raw);
  } else if (type == "UINT64") {
    if (!value.is_number_unsigned()) return false;
    Put(value.get<uint64_t>(), raw);
  } else if (type == "INT64") {
    if (!value.is_number_integer()) return false;
    if (value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX) return false;
    Put(value.get<int64_t>(), raw);
  } else {
    const std::optional<double> number = NumberOrGap(value);
    if (!number) return false;
    type == "FP32" ? Put(static_cast<float>(*number), raw) : Put(*number, raw);
  }
  return true;
}

// The data may be flat or nested; either way it is row-major.
absl::Status PutElements(const Json& data, const std::string& place, const std::string& type,
                         std::string& raw) {
  for (const Json& value : data) {
    if (value.is_array()) {
      FARPOINT_RETURN_IF_ERROR(PutElements(value, place, type, raw));
    } else if (!PutElement(value, type, raw)) {
      return WrongField("an element of " + place, value, "one of the tensor's datatype");
    }
  }
  return absl::OkStatus();
}

// Of the request, an input or an output.
template <typename Message>
absl::Status ReadParameters(const Json& object, Message& message) {
  const Json& parameters = Member(object, "parameters");
  if (parameters.is_null()) return absl::OkStatus();
  if (!parameters.is_object()) return WrongField("parameters", parameters, "an object");
  for (const auto& [name, value] : parameters.get_ref<const Json::object_t&>()) {
    if (value.is_null()) continue;
    inference::Parameter& parameter = (*message.mutable_parameters())[name];
    if (value.is_boolean()) parameter.set_bool_param(value.template get<bool>());
    if (value.is_number()) parameter.set_double_param(value.template get<double>());
    if (value.is_string()) parameter.set_string_param(value.template get<std::string>());
  }
  return absl::OkStatus();
}

bool HasElement(const Json& data, bool (*test)(const Json&)) {
  if (!data.is_array()) return test(data);
  return std::ranges::any_of(data, [&](const Json& value) { return HasElement(value, test); });
}

// The datatype in which JSON elements are kept. Integers and Booleans have no gap, so with a null
// among them they become doubles or, where that would change one, text.
std::string WideDatatype(const std::string& type, const Json& data) {
  if (type == "FP16") return "FP64";
  const bool integers = type.starts_with("INT") || type.starts_with("UINT");
  if (!integers && type != "BOOL") return type;
  if (!HasElement(data, [](const Json& value) { return value.is_null(); })) {
    return integers && type != "UINT64" ? "INT64" : type;
  }
  const auto inexact = [](const Json& value) {
    return value.is_number() && std::abs(value.get<double>()) >= kLeastInexactInteger;
  };
  return integers && !HasElement(data, inexact) ? "FP64" : "BYTES";
}

// Takes a binary tensor's bytes from the front of `binary`.
absl::Status ReadInput(const Json& input, std::string_view& binary, ModelInferRequest& request) {
  const std::string place = absl::StrCat("inputs[", request.inputs_size(), "].");
  inference::Tensor& tensor = *request.add_inputs();
  std::string& raw = *request.add_raw_input_contents();
  FARPOINT_ASSIGN_OR_RETURN(*tensor.mutable_name(), TextOf(input, place, "name"));
  FARPOINT_ASSIGN_OR_RETURN(*tensor.mutable_datatype(), TextOf(input, place, "datatype"));
  FARPOINT_RETURN_IF_ERROR(ReadParameters(input, tensor));
  const Json& shape = Member(input, "shape");
  if (!shape.is_array()) return WrongField(place + "shape", shape, "a list of sizes");
  for (const Json& size : shape) {
    const std::optional<int64_t> number = WholeNumber(size, INT64_MAX);
    if (!number) return WrongField("a size in " + place + "shape", size, "a whole number");
    tensor.add_shape(*number);
  }

  if (const Json& size = Member(Member(input, "parameters"), "binary_data_size"); !size.is_null()) {
    const std::optional<int64_t> bytes = WholeNumber(size, static_cast<int64_t>(binary.size()));
    if (!bytes) {
      return WrongField(place + "parameters.binary_data_size", size,
                        absl::StrCat("at most the ", binary.size(), " bytes that are left"));
    }
    raw = binary.substr(0, *bytes);
    binary.remove_prefix(*bytes);
    return absl::OkStatus();
  }
  const Json& data = Member(input, "data");
  if (!data.is_array()) return WrongField(place + "data", data, "a list of the tensor's elements");
  tensor.set_datatype(WideDatatype(tensor.datatype(), data));
  return PutElements(data, place + "data", tensor.datatype(), raw);
}

absl::StatusOr<BinaryOutputs> ReadOutputs(const Json& object, ModelInferRequest& request) {
  BinaryOutputs binary{Member(Member(object, "parameters"), "binary_data_output") == true};
  const Json& outputs = Member(object, "outputs");
  if (!outputs.is_array() && !outputs.is_null()) return WrongField("outputs", outputs, "a list");
  for (const Json& output : outputs) {
    const std::string place = absl::StrCat("outputs[", request.outputs_size(), "].");
    FARPOINT_ASSIGN_OR_RETURN(const std::string name, TextOf(output, place, "name"));
    inference::RequestedOutput& requested = *request.add_outputs();
    requested.set_name(name);
    FARPOINT_RETURN_IF_ERROR(ReadParameters(output, requested));
    if (Member(Member(output, "parameters"), "binary_data") == !binary.by_default) {
      binary.exceptions.insert(name);
    }
  }
  return binary;
}

// NaN becomes null.
Json Elements(const std::string& type, std::string_view raw) {
  constexpr double kLargest = std::numeric_limits<double>::max();  // JSON has no infinity.
  Json data = Json::array();
  while (!raw.empty()) {
    if (type == "BYTES") {
      const auto size = Take<uint32_t>(raw);
      data.push_back(raw.substr(0, size));
      raw.remove_prefix(size);
    } else if (type == "BOOL") {
      data.push_back(Take<uint8_t>(raw) != 0);
    } else {
      data.push_back(std::clamp(Take<double>(raw), -kLargest, kLargest));
    }
  }
  return data;
}

}  // namespace

absl::StatusOr<BinaryOutputs> ReadInferRequest(const HttpHead& head, const std::string& body,
                                               MemoryBudget::Share& memory,
                                               ModelInferRequest& request) {
  size_t length = body.size();
  if (const auto given = head.header("inference-header-content-length")) {
    if (!absl::SimpleAtoi(std::string(*given), &length) || length > body.size()) {
      return Invalid("the header Inference-Header-Content-Length is ", Quote(*given),
                     ", but the body has ", Count(body.size(), "byte"));
    }
  }
  FARPOINT_RETURN_IF_ERROR(memory.Hold(body.size()));
  FARPOINT_ASSIGN_OR_RETURN(const Json object, ParseJsonObject(body.substr(0, length), memory));
  std::string_view binary = std::string_view{body}.substr(length);

  const Json& inputs = Member(object, "inputs");
  if (!inputs.is_array()) return WrongField("inputs", inputs, "a list of tensors");
  for (const Json& input : inputs) FARPOINT_RETURN_IF_ERROR(ReadInput(input, binary, request));
  if (!binary.empty()) {
    return Invalid("the body ends in ", Count(binary.size(), "byte"),
                   " that no input's binary_data_size accounts for");
  }
  if (!Member(object, "id").is_null()) {
    FARPOINT_ASSIGN_OR_RETURN(*request.mutable_id(), TextOf(object, "", "id"));
  }
  FARPOINT_RETURN_IF_ERROR(ReadParameters(object, request));
  return ReadOutputs(object, request);
}

absl::StatusOr<HttpResponse> WriteInferResponse(const inference::ModelInferResponse& response,
                                                const BinaryOutputs& binary,
                                                MemoryBudget::Share& memory) {
  // Eight raw bytes become a value of 16 and up to 25 characters, in a text that grows by doubling.
  constexpr size_t kGrowthAsJson = 8;
  Json outputs = Json::array();
  std::string tensors;
  bool any_binary = false;
  for (int i = 0; i < response.outputs_size(); ++i) {
    const inference::Tensor& tensor = response.outputs(i);
    const std::string& raw = response.raw_output_contents(i);
    Json output = {
        {"name", tensor.name()}, {"datatype", tensor.datatype()}, {"shape", {tensor.shape(0)}}};
    const bool as_binary = binary.by_default != binary.exceptions.contains(tensor.name());
    FARPOINT_RETURN_IF_ERROR(memory.Hold(raw.size() * (as_binary ? 1 : kGrowthAsJson)));
    if (as_binary) {
      output["parameters"]["binary_data_size"] = raw.size();
      tensors += raw;
      any_binary = true;
    } else {
      output["data"] = Elements(tensor.datatype(), raw);
    }
    outputs.push_back(std::move(output));
  }
  Json object = {{"model_name", response.model_name()},
                 {"model_version", response.model_version()},
                 {"outputs", std::move(outputs)}};
  if (!response.id().empty()) object["id"] = response.id();
  for (const auto& [name, value] : response.parameters()) {
    object["parameters"][name] = value.string_param();
  }
  HttpResponse reply{.body = Dump(object)};
  if (!any_binary) return reply;
  reply.content_type = "application/octet-stream";
  reply.headers.emplace_back("Inference-Header-Content-Length", std::to_string(reply.body.size()));
  reply.body += tensors;
  return reply;
}

}  // namespace farpoint::server
