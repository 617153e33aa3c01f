// Any bytes after NumPy's magic string are either refused or read as sound rows, and as labels.
#include <cstdint>

#include "tests/fuzz/reader_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string path = farpoint::FileOf("\x93NUMPY" + std::string(data, data + size));
  farpoint::CheckTraining(path, {.embedding = true});
  farpoint::CheckTraining(path, {.labels = path});
  return 0;
}
