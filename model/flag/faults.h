// How like the confirmed faults a row is, rather than like the training rows.
#pragma once

#include "model/flag/scorer.h"
#include "model/gp/matrix.h"

namespace farpoint {

// Both take the faults' inputs, N x D, and leave `support` to the caller. This one speaks of rows
// that lie near a fault.
v1::Faults FitNearFaults(const v1::Support& support, const Matrix& faults);

// Fisher's discriminant, which speaks of rows that stray the same way, however far.
absl::StatusOr<v1::Faults> FitFaultDirection(const v1::Support& support, const Matrix& faults);

std::unique_ptr<const Scorer> MakeFaults(const v1::Faults& stored, const v1::Support& support);

}  // namespace farpoint
