// Whether rows are those that a model was trained on, on which it does better than on new ones.
#pragma once

#include <string>

#include "data/table/subset.h"
#include "farpoint/rows.h"
#include "farpoint/v1/model.pb.h"

namespace farpoint {

struct TrainingOverlap {
  Indices rows;      // Those that equal a training row that the model keeps.
  double share = 0;  // Of the given rows. It allows for the training rows that are not kept.

  // Whether they are enough to spoil a score or a calibration.
  bool large() const { return share >= 0.1; }
  // As in "about 80% of these look like the training rows".
  std::string Describe() const;
};

// Goes by the hash of the training table, and by the rows that the model keeps. In a table of few
// distinct rows, new ones equal old ones too, so only matches beyond that chance count. `targets`
// may be empty.
TrainingOverlap FindTrainingRows(const v1::Model& model, const Rows& inputs, const Rows& targets);

// A warning, if rows that are to calibrate the model are those that trained it.
std::vector<std::string> WarnOfTrainingRows(const v1::Model& model, const Dataset& data);

}  // namespace farpoint
