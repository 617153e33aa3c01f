#include "data/formats/arrow/arrow_source.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "data/formats/arrow/arrow_cells.h"
#include "data/read/typed_cells.h"
#include "data/table/column_options.h"

namespace farpoint {
namespace {

// One of Arrow's structures, which it releases.
template <typename T>
struct Owned : T {
  Owned() : T{} {}
  Owned(const Owned&) = delete;
  ~Owned() { Release(); }

  void Release() {
    if (this->release) this->release(this);
    static_cast<T&>(*this) = {};
  }
};

// A stream, and the batch that it has come to.
class Batches {
 public:
  Batches(std::string name, ArrowArrayStream& stream) : name_(std::move(name)) {
    static_cast<ArrowArrayStream&>(stream_) = std::exchange(stream, {});
  }

  absl::Status Start() {
    FARPOINT_RETURN_IF_ERROR(Check(stream_.get_schema(&stream_, &schema_)));
    if (std::strcmp(schema_.format, "+s") != 0) return Invalid(name_, " is a column, not a table");
    return Advance();
  }

  // To the next batch that has rows, or else to the end, where there are none.
  absl::Status Advance() {
    while (!ended_) {
      batch_.Release();
      FARPOINT_RETURN_IF_ERROR(Check(stream_.get_next(&stream_, &batch_)));
      ended_ = !batch_.release;
      if (rows() > 0) break;
    }
    return absl::OkStatus();
  }

  size_t rows() const { return ended_ ? 0 : batch_.length; }
  size_t fields() const { return schema_.n_children; }
  const ArrowSchema& type(size_t field) const { return *schema_.children[field]; }
  const ArrowArray& array(size_t field) const { return ended_ ? kNone : *batch_.children[field]; }
  const ArrowArray& items(size_t field) const { return ended_ ? kNone : *array(field).children[0]; }
  // The place of the batch's first row in its arrays.
  size_t offset() const { return ended_ ? 0 : batch_.offset; }

 private:
  static constexpr ArrowArray kNone{};

  absl::Status Check(int code) {
    if (code == 0) return absl::OkStatus();
    const char* why = stream_.get_last_error(&stream_);
    return Invalid(name_, " cannot be read: ", why ? why : std::strerror(code));
  }

  std::string name_;
  Owned<ArrowArrayStream> stream_;
  Owned<ArrowSchema> schema_;
  Owned<ArrowArray> batch_;
  bool ended_ = false;
};

// Where a column's cells are: in a field, or at one place in its lists of `length` items.
struct ArrowPlace {
  CellReader Cells(const Batches& batches) const {
    const ArrowSchema& type = batches.type(field);
    const ArrowArray& array = batches.array(field);
    CellReader cells = length == 0 ? ArrowCells(type, array) : Items(batches);
    if (!cells || batches.offset() == 0) return cells;
    return [cells, first = batches.offset()](size_t row, CellBuffer& buffer) {
      return cells(first + row, buffer);
    };
  }

  CellReader Items(const Batches& batches) const {
    const ArrowSchema& type = batches.type(field);
    const ArrowArray& lists = batches.array(field);
    const CellReader items = ArrowCells(*type.children[0], batches.items(field));
    if (!items) return nullptr;
    return [&type, &lists, items, *this](size_t row, CellBuffer& buffer) {
      const std::optional<ListItems> list = ItemsOf(type, lists, row);
      if (list && list->count == length) return items(list->first + item, buffer);
      if (list) buffer.fault = absl::StrCat("is in a list of ", list->count, ", not of ", length);
      return kNullCell;
    };
  }

  size_t field;
  int64_t item = 0, length = 0;
};

// The length that the first batch's lists have: nearly all of them, as a bad row is its own fault.
absl::StatusOr<int64_t> VectorLength(const Batches& batches, size_t field) {
  const ArrowSchema& type = batches.type(field);
  std::vector<int64_t> lengths;
  if (type.format[1] == 'w') lengths.push_back(std::atoll(type.format + 3));
  for (size_t row = 0; row < batches.rows(); ++row) {
    const auto list = ItemsOf(type, batches.array(field), batches.offset() + row);
    if (list) lengths.push_back(list->count);
  }
  std::ranges::sort(lengths);
  const int64_t usual = lengths.empty() ? 0 : lengths[lengths.size() / 2];
  if (10 * std::ranges::count(lengths, usual) < 9 * std::ssize(lengths)) {
    return Invalid("holds lists of ", lengths.front(), " to ", lengths.back(),
                   " items, and only lists of one length are a vector");
  }
  if (usual > 0 && usual <= kMaxFeatures) return usual;
  return Invalid("begins with lists of ", usual, " items, and a vector has 1 to ", kMaxFeatures);
}

class ArrowSource : public ColumnSource {
 public:
  // `places` are those of the first columns; the others are constant.
  ArrowSource(const std::string& name, std::vector<SourceColumn> columns,
              std::vector<ArrowPlace> places, std::unique_ptr<Batches> batches)
      : ColumnSource(name, std::move(columns), batches->rows()),
        places_(std::move(places)),
        batches_(std::move(batches)) {}

  std::string layout() const override { return std::string(kParquetLayout); }

 private:
  absl::StatusOr<size_t> NextBatch(std::vector<SourceColumn>& columns) override {
    FARPOINT_RETURN_IF_ERROR(batches_->Advance());
    for (size_t i = 0; i < places_.size(); ++i) columns[i].read = places_[i].Cells(*batches_);
    return batches_->rows();
  }

  std::vector<ArrowPlace> places_;
  std::unique_ptr<Batches> batches_;
};

void AddField(const Batches& batches, size_t field, std::vector<SourceColumn>& columns,
              std::vector<ArrowPlace>& places) {
  const ArrowSchema& type = batches.type(field);
  const std::string name = type.name ? type.name : "";
  std::string refusal = "holds records, maps, lists of lists or another type that is not read";
  if (CellReader cells = ArrowPlace{field}.Cells(batches)) {
    columns.push_back({name, std::move(cells), type.dictionary != nullptr, FormatOfCopy(type)});
    places.push_back({field});
    return;
  }
  if (IsArrowList(type) && ArrowPlace{field}.Items(batches)) {
    const absl::StatusOr<int64_t> length = VectorLength(batches, field);
    for (int64_t item = 0; item < length.value_or(0); ++item) {
      places.push_back({field, item, *length});
      columns.push_back({absl::StrCat(name, "_", item), places.back().Cells(batches), false,
                         FormatOfCopy(*type.children[0])});
    }
    if (length.ok()) return;
    refusal = std::string{length.status().message()};
  }
  columns.push_back({.name = name, .refusal = refusal});
  places.push_back({field});
}

}  // namespace

OpenedSource OpenArrow(const TablePart& part, ArrowArrayStream& stream) {
  auto batches = std::make_unique<Batches>(part.path, stream);
  FARPOINT_RETURN_IF_ERROR(batches->Start());
  std::vector<SourceColumn> columns;
  std::vector<ArrowPlace> places;
  for (size_t field = 0; field < batches->fields(); ++field) {
    AddField(*batches, field, columns, places);
    if (columns.size() > kMaxColumns) {
      return Invalid(part.path, " has more than the limit of ", kMaxColumns, " columns");
    }
  }
  for (const auto& [name, value] : part.partition) {
    if (std::ranges::count(columns, name, &SourceColumn::name) > 0) continue;
    columns.push_back({name, [text = value](size_t, CellBuffer& buffer) {
                         if (!IsUtf8(text)) buffer.fault = "holds bytes that are not UTF-8 text";
                         return buffer.fault.empty() ? Cell{text} : kNullCell;
                       }});
  }
  const auto is_text = [](const SourceColumn& column) { return IsUtf8(column.name); };
  if (!std::ranges::all_of(columns, is_text)) {
    return Invalid(part.path, " has a column whose name is not UTF-8");
  }
  return std::make_unique<ArrowSource>(part.path, std::move(columns), std::move(places),
                                       std::move(batches));
}

}  // namespace farpoint
