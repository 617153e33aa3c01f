#include "server/core/query.h"

#include <cmath>

namespace farpoint::server {

void FindIds(Query& query) {
  const std::string first = query.id_column.empty() ? "id" : query.id_column;
  const std::string& second =
      query.id_column.empty() ? query.model->predictor->schema().id_column() : first;
  Cells ids;
  bool any = false;
  for (size_t row = 0; row < query.rows.size() && (any || row == 0 || query.sent.ragged); ++row) {
    std::string id;
    bool literal = true, settled = false;
    query.sent.for_each_cell(row, [&](const std::string& column, const Cell& cell) {
      if (settled || column.empty() || (column != first && column != second)) return;
      id = cell.ToString();
      literal = cell.type != Cell::Type::kText && !std::isinf(cell.number);
      settled = column == first;
      any = true;
    });
    ids.Add(IsUtf8(id) ? id : "", literal);
  }
  if (any) query.ids = std::move(ids);
}

}  // namespace farpoint::server
