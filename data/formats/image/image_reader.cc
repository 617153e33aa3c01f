#include "data/formats/image/image_reader.h"

#include <utility>

#include "data/formats/image/image_source.h"
#include "data/table/column_index.h"
#include "data/table/feature_parser.h"

namespace farpoint {
namespace {

class ImageRows : public RowReader {
 public:
  absl::Status Open(const Paths& paths, const v1::Schema& schema, const ReadOptions& options) {
    FARPOINT_ASSIGN_OR_RETURN(source_, ImageSource::Open(paths, options.labels));
    name_ = paths.name();
    schema_ = schema;
    if (options.targets != ReadOptions::Targets::kIgnored && source_->labelled()) {
      label_parsers_ = TargetParsers(schema);
    } else if (options.targets == ReadOptions::Targets::kRequired) {
      return Unlabelled(name_);
    }
    std::vector<std::string> columns = {"file"};
    if (source_->labelled()) columns.emplace_back("label");
    FARPOINT_ASSIGN_OR_RETURN(
        const auto kept,
        ColumnIndex(columns).Find(options.keep_all ? columns : options.keep, name_));
    for (const size_t column : kept) kept_columns_.push_back(columns[column]);
    return absl::OkStatus();
  }

  absl::Status Read(size_t rows, Batch& batch) override {
    Rows& inputs = batch.inputs;
    inputs.width = RowWidth(schema_);
    batch.targets.width = label_parsers_.size();
    for (absl::StatusOr<Image> image; inputs.size() < rows && next_ < source_->size(); ++next_) {
      FARPOINT_RETURN_IF_ERROR(source_->Read(next_, schema_.image(), image));
      if (image.ok()) {
        inputs.values.insert(inputs.values.end(), image->pixels.begin(), image->pixels.end());
      } else {
        inputs.errors[inputs.size()] =
            absl::StrCat(Quote(source_->Name(next_), 1000), ": ", image.status().message());
        inputs.values.resize(inputs.values.size() + inputs.width, kMissing);
      }
      for (const FeatureParser& parser : label_parsers_) {
        batch.targets.values.push_back(parser.FromText(source_->Label(next_)).value_or(kMissing));
      }
      for (const std::string& column : kept_columns_) {
        batch.kept.Add(column == "file" ? source_->Name(next_) : source_->Label(next_));
      }
    }
    return absl::OkStatus();
  }

 private:
  std::unique_ptr<ImageSource> source_;
  v1::Schema schema_;
  std::vector<FeatureParser> label_parsers_;
  size_t next_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RowReader>> OpenImageRows(const Paths& paths,
                                                         const v1::Schema& schema,
                                                         const ReadOptions& options) {
  auto reader = std::make_unique<ImageRows>();
  FARPOINT_RETURN_IF_ERROR(reader->Open(paths, schema, options));
  return reader;
}

}  // namespace farpoint
