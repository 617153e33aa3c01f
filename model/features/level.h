// The level of a series: the part of the target that wanders with time and not with the inputs. It
// is taken out before the network sees the target. Otherwise the network would read the date off
// slow inputs, and carry what it learnt that way into the future.
#pragma once

#include <utility>
#include <vector>

#include "data/table/subset.h"
#include "farpoint/v1/model.pb.h"
#include "model/gp/additive.h"

namespace farpoint {

// Knots in time, and a term that places each of `rows` among them.
std::pair<std::vector<double>, AdditiveTerm> LevelTerm(const Dataset& data, const Indices& rows);

// Sets `scaling.levels` and their diffusions, for a series with numeric targets.
void FitLevels(const Dataset& data, const Indices& rows, v1::Scaling& scaling);

}  // namespace farpoint
