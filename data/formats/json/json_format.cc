#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "data/formats/json/json_scanner.h"
#include "data/read/text_format.h"
#include "data/table/column_index.h"
#include "data/table/text.h"

namespace farpoint {
namespace {

constexpr size_t kMaxPathBytes = 1000;

struct Field {
  std::string key, text;
  bool literal;
};

// Flattens one object. What is nested is named by its path, as in "pump.readings.0".
class Flattener : public nlohmann::json_sax<nlohmann::json> {
 public:
  bool Parse(std::string_view text) {
    fields.clear();
    levels_.clear();
    path_.clear();
    error = "the line is not a JSON object";
    return text.starts_with('{') && nlohmann::json::sax_parse(text, this);
  }

  std::vector<Field> fields;
  std::string error;

  bool null() override { return Add("", true); }
  bool boolean(bool value) override { return Add(value ? "true" : "false", true); }
  bool number_integer(number_integer_t value) override { return Add(absl::StrCat(value), true); }
  bool number_unsigned(number_unsigned_t value) override { return Add(absl::StrCat(value), true); }
  bool number_float(number_float_t, const string_t& text) override { return Add(text, true); }
  bool string(string_t& text) override { return Add(text, false); }
  bool binary(binary_t&) override { return false; }
  bool start_object(size_t) override { return Enter(std::nullopt); }
  bool start_array(size_t) override { return Enter(0); }
  bool end_object() override { return Leave(); }
  bool end_array() override { return Leave(); }
  bool key(string_t& name) override { return Name(Trim(name)); }
  bool parse_error(size_t byte, const std::string&, const nlohmann::json::exception&) override {
    error = absl::StrCat("the JSON is not valid at byte ", byte, " of the row");
    return false;
  }

 private:
  struct Level {
    size_t prefix;                  // The bytes of path_ that name this level.
    std::optional<size_t> element;  // The next one, in an array.
  };

  bool Name(std::string_view name) {
    path_.resize(levels_.back().prefix);
    path_.append(levels_.size() > 1 ? "." : "").append(name);
    if (path_.size() <= kMaxPathBytes && fields.size() < kMaxColumns) return true;
    error = absl::StrCat("the row is past the limit of ", kMaxColumns, " values, each named in ",
                         kMaxPathBytes, " bytes or fewer");
    return false;
  }
  bool NameElement() {
    if (levels_.empty()) return true;
    std::optional<size_t>& element = levels_.back().element;
    return !element || Name(absl::StrCat((*element)++));
  }
  bool Add(std::string text, bool literal) {
    if (!NameElement()) return false;
    fields.push_back({path_, std::move(text), literal});
    return true;
  }
  bool Enter(std::optional<size_t> element) {
    if (!NameElement()) return false;
    levels_.push_back({path_.size(), element});
    return true;
  }
  bool Leave() {
    levels_.pop_back();
    return true;
  }

  std::vector<Level> levels_;
  std::string path_;
};

class JsonFormat : public TextFormat {
 public:
  explicit JsonFormat(bool spread) : spread_(spread) {}

  absl::StatusOr<Step> Next(LineReader& lines, bool wait, bool sampling, Record& record) override {
    std::string_view text;
    while (text.empty() || IsRemark(text)) {
      if (!sampling) lines.Release();
      record.line = lines.position().line;
      FARPOINT_ASSIGN_OR_RETURN(const Step step,
                                spread_ ? NextObject(lines, wait, text) : lines.Next(wait, text));
      if (step != Step::kGot) return step;
      if (text.size() > kMaxLineBytes) break;
      text = Trim(text);
      if (text.ends_with(',')) text.remove_suffix(1);
      if (IsRemark(text) && !sampling) Note(SkippedLineKind::kComment, record.line);
    }
    record.error.clear();
    if (text.size() > kMaxLineBytes) {
      record.error = LineTooLong();
      flattener_.fields.clear();
    } else if (!flattener_.Parse(text) && !flattener_.Parse(QuoteNonFinite(text))) {
      record.error = IsUtf8(text) ? flattener_.error : "the text is not UTF-8; save it as UTF-8";
      flattener_.fields.clear();
    }
    if (sampling) AddColumns();
    if (columns.size() > kMaxColumns) {
      return Invalid(lines.name(), " has more than the limit of ", kMaxColumns, " columns");
    }

    record.cells.assign(columns.size(), {{}, Cell::Type::kLiteral});
    for (const Field& field : flattener_.fields) {
      const std::optional<size_t> column = Find(field.key);
      if (!column) {
        if (late_column.empty()) late_column = field.key;
        continue;
      }
      if (record.cells[*column].text.data() != nullptr) {
        record.error = absl::StrCat("the row gives ", Quote(columns[*column]), " twice");
      }
      record.cells[*column] = {field.text,
                               field.literal ? Cell::Type::kLiteral : Cell::Type::kText};
    }
    return Step::kGot;
  }

  std::string layout() const override {
    return std::string(spread_ ? kJsonLayout : kJsonLinesLayout);
  }

  void EndSample() override { in_array_ = false; }

  void Expect(const std::string& name) override {
    if (index_.Candidates(name).empty()) Add({name});
  }

 private:
  // Gives the text up to the brace that closes an object, without the array around it.
  absl::StatusOr<Step> NextObject(LineReader& lines, bool wait, std::string_view& text) {
    const LineReader::Position start = lines.position();
    JsonScanner scanner;
    object_.clear();
    do {
      FARPOINT_ASSIGN_OR_RETURN(const Step step, lines.Next(wait, text, true));
      if (step == Step::kEnd && !object_.empty()) {
        in_array_ = false;  // This row's own error tells of the cut.
        break;
      }
      if (step == Step::kEnd && in_array_) {
        return Invalid(lines.name(), " is cut short: its JSON array has no closing ]");
      }
      if (step != Step::kGot) {
        lines.Rewind(start);
        return step;
      }
      if (object_.empty()) {
        text = Trim(text);
        for (; !text.empty() && std::string_view("[], \t").find(text[0]) != text.npos;
             text.remove_prefix(1)) {
          if (text[0] == '[' || text[0] == ']') in_array_ = text[0] == '[';
        }
      }
      for (const char c : text) scanner.Take(c);
      object_ += text;
      if (!text.ends_with('}')) object_ += '\n';
      if (object_.size() > kMaxLineBytes) {
        return Invalid(lines.Place(start.line), ": the object is larger than the limit of ",
                       kMaxLineBytes >> 20, " MiB");
      }
    } while (scanner.depth > 0);
    text = object_;
    return Step::kGot;
  }

  // A key is a new column unless it respells one that this row does not otherwise give.
  void AddColumns() {
    const std::vector<Field>& fields = flattener_.fields;
    std::vector<bool> given(columns.size());
    for (const Field& field : fields) {
      if (const auto entry = exact_.find(field.key); entry != exact_.end()) {
        given[entry->second] = true;
      }
    }
    std::vector<std::string> names;
    for (const Field& field : fields) {
      if (exact_.contains(field.key)) continue;
      const std::optional<size_t> column = Find(field.key);
      if (!column || given[*column]) names.push_back(field.key);
    }
    if (!names.empty()) Add(names);
  }

  void Add(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (exact_.emplace(name, columns.size()).second) columns.push_back(name);
    }
    index_ = ColumnIndex(columns);
  }

  std::optional<size_t> Find(const std::string& key) const {
    if (const auto entry = exact_.find(key); entry != exact_.end()) return entry->second;
    const std::vector<size_t> found = index_.Candidates(key);
    return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
  }

  bool spread_;
  bool in_array_ = false;
  std::string object_;
  Flattener flattener_;
  absl::flat_hash_map<std::string, size_t> exact_;
  ColumnIndex index_{columns};
};

}  // namespace

std::unique_ptr<TextFormat> OpenJson(bool spread) { return std::make_unique<JsonFormat>(spread); }

}  // namespace farpoint
