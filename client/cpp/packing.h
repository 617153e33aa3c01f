// Rows to packed requests, and packed replies to columns.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "farpoint/output_column.h"
#include "farpoint/rows.h"
#include "farpoint/v1/prediction.pb.h"

namespace farpoint {

// About the most bytes that a packed row of `schema`, or its answer, takes.
size_t PackedRowBytes(const v1::Schema& schema);

// Puts rows [begin, end) in `request`, in place of any that it had.
void PackRows(const v1::Schema& schema, const Rows& rows, size_t begin, size_t end,
              v1::PredictRequest& request, const RowText& text = {});

// The same for the rows at `indices`, with their targets. A target's error becomes its row's.
void PackFeedback(const v1::Schema& schema, const Rows& rows, const Rows& targets,
                  const RowText& text, std::span<const size_t> indices,
                  v1::FeedbackRequest& request);

// Adds the rows of `response` to `columns`, which is empty or has the same columns.
void AppendColumns(v1::PredictResponse response, std::vector<OutputColumn>& columns);

}  // namespace farpoint
