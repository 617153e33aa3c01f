#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "data/write/table_writer.h"
#include "server/core/query.h"
#include "server/monitoring/sent_json.h"

namespace farpoint::server {

// The lines of the log of rows, for one model and one set of output columns. Immutable.
//
// Features, targets and groups keep their names, so that every command can read the log. A field
// that shares a name with one of them gets the prefix "served_". Any other column of the caller's
// that shares a field's name gets "input_".
class RowFormat {
 public:
  RowFormat(const v1::Schema& schema, const std::vector<OutputColumn>& columns);

  // The caller's columns as in the last row, which the next one most likely repeats.
  struct SentColumn {
    std::string name, key;
    bool is_id = false, is_id_column = false;  // By the log's name for it, and by the caller's.
  };
  using SentColumns = std::vector<SentColumn>;

  // How every line of a query that is answered now begins.
  std::string Opening(const ServedModel& model) const;
  // Appends the rest of a row's line.
  void AppendRow(const Query& query, const std::vector<OutputColumn>& columns, size_t row,
                 SentColumns& sent, std::string& out) const;

 private:
  // The log's name for a field.
  std::string Reserve(std::string name);
  std::vector<OutputColumn> Renamed(const std::vector<OutputColumn>& columns);

  ColumnIndex model_columns_;
  absl::flat_hash_set<std::string> fields_;
  std::string time_ = Reserve("time"), model_ = Reserve("model"), version_ = Reserve("version"),
              id_ = Reserve("id");
  std::string id_key_ = Key(id_);
  TableWriter answers_;
};

}  // namespace farpoint::server
