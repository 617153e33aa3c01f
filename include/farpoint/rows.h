// Rows as the trainer and the predictor take them.
#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "farpoint/v1/schema.pb.h"

namespace farpoint {

inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
// Stands for a category or class that the schema does not list.
inline constexpr double kUnseen = -1;

// Values in one row: one for each feature, or for each pixel and channel.
inline size_t RowWidth(const v1::Schema& schema) {
  const v1::ImageShape& image = schema.image();
  return schema.has_image() ? static_cast<size_t>(image.height()) * image.width() * image.channels()
                            : schema.features_size();
}

// Whether the target is counts or amounts, of which the network predicts the log rate.
inline bool HasLogLink(const v1::Schema& schema) {
  return schema.distribution() != v1::TARGET_DISTRIBUTION_UNSPECIFIED;
}

// The feature that the target is in proportion to, or -1.
inline int ExposureColumn(const v1::Schema& schema) {
  for (int j = 0; HasLogLink(schema) && j < schema.features_size(); ++j) {
    if (schema.features(j).exposure()) return j;
  }
  return -1;
}

// A row-major table in the schema's order. A value is a number in the user's units, the index of a
// category or class, kUnseen or kMissing.
struct Rows {
  size_t width = 0;
  std::vector<double> values;
  // Why a row could not be read, by its index. The values of such a row mean nothing.
  std::map<size_t, std::string> errors;
  // Of targets: how many rows each stands for. Empty if each counts once.
  std::vector<double> weights;
  // Of a request: the indices in `values` of categories that were not spelt as in training.
  std::vector<size_t> respelt;

  size_t size() const { return width == 0 ? 0 : values.size() / width; }
  double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }
  std::span<const double> operator[](size_t row) const {
    return {values.data() + row * width, width};
  }
  std::span<double> operator[](size_t row) { return {values.data() + row * width, width}; }
};

// What rows carry besides their inputs and targets. Each list has an entry for every row, or none.
struct RowMetadata {
  std::vector<size_t> groups;  // Rows of one group stay on one side of a split.
  std::vector<double> times;   // In seconds, or else in rows. Only a series has them.
};

// What a file says of some rows that their values do not, and that a server should hear.
struct RowText {
  std::string id_column;
  std::vector<std::string> ids;  // One for each row, or none.
  // The spelling of each kUnseen, by its index in Rows::values. Another version may know it.
  std::map<size_t, std::string> unseen_inputs, unseen_targets;
};

// Rows with their targets.
struct Dataset {
  v1::Schema schema;
  Rows inputs;
  // One value for each target. For training there are no gaps or errors here, nor errors in inputs.
  Rows targets;
  RowMetadata metadata;
};

}  // namespace farpoint
