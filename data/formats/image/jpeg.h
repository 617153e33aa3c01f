#pragma once

#include <string>
#include <string_view>

#include "data/formats/image/image.h"

namespace farpoint {

// Decodes to RGB as it is stored, and gives its EXIF segment, if it has one. With `size_only` there
// are no pixels.
absl::StatusOr<Image> DecodeJpeg(std::string_view bytes, bool size_only, std::string& exif);

}  // namespace farpoint
