// What the server's tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "farpoint/model_file.h"
#include "farpoint/predictor.h"
#include "tests/support/models.h"

namespace farpoint::server {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Code = absl::StatusCode;

MATCHER_P2(Fails, code, text, "") {
  *result_listener << arg;
  return arg.code() == code && absl::StrContains(arg.message(), text);
}

inline const v1::Model& Regressor() {
  static const v1::Model model = testing::TinyModel(testing::RegressionData(600));
  return model;
}

inline const v1::Model& Classifier() {
  static const v1::Model model = testing::TinyModel(testing::ClassificationData(600));
  return model;
}

// The regressor with its predictions moved by `shift`, so that an answer tells which it came from.
inline v1::Model Shifted(double shift) {
  v1::Model model = Regressor();
  model.mutable_scaling()->set_target_centre(0, model.scaling().target_centre(0) + shift);
  return model;
}

inline std::vector<OutputColumn> LocalColumns(const v1::Model& model, const Rows& rows,
                                              const PredictOptions& options = {}) {
  return ToColumns(model.schema(),
                   Predictor::Create(model).value()->Predict(rows, options).value());
}

// Equal to the bit, any NaN being as good as another.
inline bool Same(const std::vector<OutputColumn>& a, const std::vector<OutputColumn>& b) {
  const auto same_number = [](double x, double y) {
    return std::bit_cast<uint64_t>(x) == std::bit_cast<uint64_t>(y) ||
           (std::isnan(x) && std::isnan(y));
  };
  return std::ranges::equal(a, b, [&](const OutputColumn& x, const OutputColumn& y) {
    return x.name == y.name && x.kind == y.kind && x.texts == y.texts &&
           std::ranges::equal(x.numbers, y.numbers, same_number);
  });
}

// A folder that goes with the test.
class Folder {
 public:
  Folder() : path_(::testing::TempDir() + "farpoint-XXXXXX") { path_ = mkdtemp(path_.data()); }
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

  // In place and not atomically, as cp does.
  std::string Write(const std::string& name, const std::string& bytes) const {
    const std::filesystem::path file = path_ + "/" + name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << bytes;
    return file;
  }
  std::string Write(const std::string& name, const v1::Model& model) const {
    return Write(name, SerializeModel(model));
  }
  void Remove(const std::string& name) const { std::filesystem::remove_all(path_ + "/" + name); }

 private:
  std::string path_;
};

}  // namespace farpoint::server
