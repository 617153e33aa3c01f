// What `train` prints.
#pragma once

#include <string>

#include "data/table/table_report.h"
#include "train/train.h"

namespace farpoint::cli {

// What became of each column. Of a wide table's numbers and categories, most are only counted.
std::string ColumnTable(const TableReport& report, const v1::Model& model);

// The model, what training chose, and how it did.
std::string Summary(const Trained& trained, double seconds);

}  // namespace farpoint::cli
