// The linear relations among a table's numbers, from a loose correlation to a sum that always held.
// They see a step across a thin direction of the data, however far along it the row lies.
#pragma once

#include <memory>

#include "model/flag/scorer.h"

namespace farpoint {

// Each `novel` row becomes a further centre. Those are too few to widen the covariance, and yet
// rows like them are known to be ordinary.
absl::StatusOr<v1::Relations> FitRelations(const ScorerRows& rows, const ScorerRows& novel,
                                           const Layout& layout);

std::unique_ptr<const Scorer> MakeMahalanobisScorer(const v1::Relations& stored,
                                                    const Layout& layout);

// The most gaps of a row that are left out exactly. Any others count as they were imputed.
inline constexpr size_t kMostFreedGaps = 64;

}  // namespace farpoint
