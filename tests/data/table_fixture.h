#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "data/read/dataset_reader.h"

namespace farpoint {

// Reads tables that a test spells out.
class Table : public ::testing::Test {
 protected:
  ~Table() override { std::filesystem::remove(path_); }

  const std::string& Write(const std::string& text) {
    std::ofstream(path_, std::ios::binary) << text;
    return path_;
  }
  absl::StatusOr<Dataset> Train(const std::string& text, ColumnOptions options = {}) {
    notes_.clear();
    if (options.targets.empty()) options.targets = {"y"};
    return ReadTrainingTable(Write(text), options, notes_, &report_);
  }
  std::string Refusal(const std::string& text, const ColumnOptions& options = {}) {
    return std::string{Train(text, options).status().message()};
  }
  // For a model of the numbers "a" and "flow rate".
  absl::StatusOr<Dataset> Read(const std::string& text, const ReadOptions& options = {}) {
    return ReadDataset(Write(text), Schema(), options);
  }
  static v1::Schema Schema() {
    v1::Schema schema;
    schema.add_features()->set_name("a");
    schema.add_features()->set_name("flow rate");
    schema.add_targets("y");
    return schema;
  }
  // A table of columns x and y, with `cell(i)` as row i's x.
  template <typename Cell>
  static std::string Column(int rows, Cell cell) {
    std::string text = "x,y\n";
    for (int i = 0; i < rows; ++i) absl::StrAppend(&text, cell(i), ",", i, "\n");
    return text;
  }

  std::string path_ = absl::StrCat(::testing::TempDir(), "table_", getpid(), ".csv");
  std::vector<std::string> notes_;
  TableReport report_;
};

}  // namespace farpoint
