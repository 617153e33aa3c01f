#include "model/io/row_reader.h"

#include <numeric>
#include <utility>

#include "model/io/image_reader.h"
#include "model/io/table_reader.h"
#include "model/table/column_index.h"
#include "model/table/feature_parser.h"

namespace farpoint {
namespace {

// The columns of a table that become one Rows.
struct Selection {
  void Append(const Record& record, DecimalMark mark, Rows& rows) const {
    rows.width = columns.size();
    std::string error = record.error;
    for (size_t i = 0; i < columns.size(); ++i) {
      const absl::StatusOr<double> value = parsers[i].FromText(record.cells[columns[i]], mark);
      rows.values.push_back(value.ok() && record.error.empty() ? *value : kMissing);
      if (!value.ok() && error.empty()) error = std::string{value.status().message()};
    }
    if (!error.empty() && !columns.empty()) {
      rows.errors[rows.size() - 1] = absl::StrCat("line ", record.line, ": ", error);
    }
  }

  std::vector<size_t> columns;
  std::vector<FeatureParser> parsers;
};

class TableRows : public RowReader {
 public:
  TableRows(TableReader table, bool live) : table_(std::move(table)), live_(live) {
    name_ = table_.name();
  }

  absl::Status Select(const v1::Schema& schema, const ReadOptions& options) {
    const bool keep_all = options.keep == std::vector<std::string>{"all"};
    for (const v1::Feature& feature : schema.features()) {
      table_.Expect(feature.name(), feature.may_be_missing());
    }
    for (const std::string& name : options.keep) {
      if (!keep_all) table_.Expect(name, false);
    }
    const ColumnIndex index(table_.columns());
    FARPOINT_ASSIGN_OR_RETURN(inputs_.columns, index.Find(FeatureNames(schema), name_));
    inputs_.parsers = FeatureParsers(schema);
    for (int j = 0; j < schema.features_size(); ++j) {
      if (schema.features(j).categories().empty()) table_.ReadAsNumbers(inputs_.columns[j]);
    }
    for (const std::string& name : schema.targets()) {  // Even where the targets go unread.
      const std::vector<size_t> found = index.Candidates(name);
      if (found.size() == 1 && schema.classes().empty()) table_.ReadAsNumbers(found[0]);
    }

    if (options.targets != ReadOptions::Targets::kIgnored) {
      std::vector<std::string> names = FeatureNames(schema);
      names.insert(names.end(), schema.targets().begin(), schema.targets().end());
      const auto found = index.Find(names, name_);
      if (found.ok()) {
        targets_ = {{found->begin() + schema.features_size(), found->end()}, TargetParsers(schema)};
      } else if (options.targets == ReadOptions::Targets::kRequired ||
                 !absl::IsNotFound(found.status())) {
        return found.status();
      }
    }

    if (keep_all) {
      kept_.resize(table_.columns().size());
      std::iota(kept_.begin(), kept_.end(), 0);
    } else {
      FARPOINT_ASSIGN_OR_RETURN(kept_, index.Find(options.keep, name_));
    }
    for (const size_t column : kept_) kept_columns_.push_back(table_.columns()[column]);
    return absl::OkStatus();
  }

  absl::Status Read(size_t rows, Batch& batch) override {
    batch.inputs.width = inputs_.columns.size();
    while (batch.lines.size() < rows && !(live_ && batch.kept.bytes() > kMaxLineBytes)) {
      FARPOINT_ASSIGN_OR_RETURN(const Step step,
                                table_.Next(!live_ || batch.lines.empty(), record_));
      if (step != Step::kGot) break;
      inputs_.Append(record_, table_.decimal_mark(), batch.inputs);
      targets_.Append(record_, table_.decimal_mark(), batch.targets);
      for (const size_t column : kept_) {
        batch.kept.Add(record_.cells[column], table_.is_json() && record_.literal[column]);
      }
      batch.lines.push_back(record_.line);
    }
    return absl::OkStatus();
  }

  std::vector<std::string> Notes() const override { return table_.Notes(); }

 private:
  TableReader table_;
  bool live_;
  Selection inputs_, targets_;
  std::vector<size_t> kept_;
  Record record_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RowReader>> RowReader::Open(const std::string& path,
                                                           const v1::Schema& schema,
                                                           const ReadOptions& options) {
  if (schema.has_image()) return OpenImageRows(path, schema, options);
  if (!options.labels.empty()) {
    return Invalid("--labels is for images; this model reads its target from the table");
  }
  FARPOINT_ASSIGN_OR_RETURN(
      TableReader table,
      TableReader::Open(path, {{FeatureNames(schema), true}, options.decimal, options.live}));
  auto reader = std::make_unique<TableRows>(std::move(table), options.live);
  FARPOINT_RETURN_IF_ERROR(reader->Select(schema, options));
  return reader;
}

}  // namespace farpoint
