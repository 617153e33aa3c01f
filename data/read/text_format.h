// The syntaxes of a table in text. OpenText chooses between them.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "data/read/line_reader.h"
#include "data/read/table_source.h"

namespace farpoint {

// Whether a line begins as a comment does, or as the fence around a table pasted from Markdown.
inline bool IsRemark(std::string_view line) {
  return line.starts_with('#') || line.starts_with("//") || line.starts_with("```");
}

// Lines that are reported to the user, since each might have been meant as a row.
enum class SkippedLineKind {
  kAboveHeader,
  kEmptyRow,
  kComment,
  kDecoration,  // A rule, units, or a count of rows.
  kHeaderAgain,
  kHashedRow,  // Read as a row, though it may have been meant as a comment.
};

class TextFormat {
 public:
  struct Tally {
    size_t count = 0, first_line = 0;
  };

  virtual ~TextFormat() = default;

  // Reads the next row, passing over lines that are none. While `sampling`, the reader may still go
  // back, nothing is tallied, and a row may bring new columns.
  virtual absl::StatusOr<Step> Next(LineReader& lines, bool wait, bool sampling,
                                    Record& record) = 0;
  // The reader has gone back to the first row.
  virtual void EndSample() {}

  // See TableSource::layout.
  virtual std::string layout() const = 0;

  // For a table whose rows may leave columns out: adds `name`, unless it is there.
  virtual void Expect(const std::string& /*name*/) {}

  void Note(SkippedLineKind kind, size_t line, size_t count = 1) {
    skipped.try_emplace(kind, Tally{0, line}).first->second.count += count;
  }

  std::vector<std::string> columns;
  char separator = 0;       // 0 for JSON.
  std::string late_column;  // The first that came too late, and so was left out.
  std::map<SkippedLineKind, Tally> skipped;
};

// Finds the separator and the header, and leaves `lines` after it.
absl::StatusOr<std::unique_ptr<TextFormat>> OpenCsv(LineReader& lines,
                                                    const SourceOptions& options);

// JSON objects: one a line or, if `spread`, laid out freely, as in an array.
std::unique_ptr<TextFormat> OpenJson(bool spread);

}  // namespace farpoint
