// Answers one row in process, with no server: embed MODEL VALUE...
#include <cstdlib>
#include <iostream>

#include "farpoint/predict.h"

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: embed MODEL VALUE...\n";
    return 2;
  }
  // Load once, and share it between threads.
  const auto predictor = farpoint::Predictor::Load(argv[1]);
  if (!predictor.ok()) {
    std::cerr << predictor.status().message() << "\n";
    return 1;
  }

  // Row-major, in the order of (*predictor)->schema().features().
  farpoint::Rows rows;
  for (int i = 2; i < argc; ++i) rows.values.push_back(std::strtod(argv[i], nullptr));
  rows.width = rows.values.size();

  const auto answers = (*predictor)->Predict(rows);
  if (!answers.ok() || !answers->error[0].empty()) {
    std::cerr << (answers.ok() ? answers->error[0] : answers.status().message()) << "\n";
    return 1;
  }
  if (!answers->predicted_class.empty()) {
    std::cout << "label " << (*predictor)->schema().classes(answers->predicted_class[0]) << "\n";
  } else if (!answers->mean.empty()) {  // A guard has neither.
    std::cout << "mean " << answers->mean[0] << "\n";
  }
  std::cout << "is_ood " << answers->is_ood[0] << "\n";
}
