// One image: decoding it, and fitting it to a model's shape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "farpoint/status.h"
#include "farpoint/v1/schema.pb.h"

namespace farpoint {

inline constexpr int kMaxModelImageSide = 32;
inline constexpr size_t kMaxImagePixels = 64'000'000;
inline constexpr size_t kMaxImageFileBytes = size_t{256} << 20;

struct Image {
  int height = 0, width = 0, channels = 0;  // 1 or 3 channels.
  std::vector<uint8_t> pixels;              // height x width x channels

  size_t size() const { return static_cast<size_t>(height) * width * channels; }
};

// Decodes PNG or JPEG bytes to upright RGB, over white where they are transparent. With `size_only`
// there are no pixels.
absl::StatusOr<Image> DecodeImage(std::string_view bytes, bool size_only = false);

// The bytes of a PNG file.
std::string EncodePng(const Image& image);

// Fails unless the size is from 1 to kMaxImagePixels pixels.
absl::Status CheckImageSize(size_t height, size_t width);

// The shape that a model of such images has: their own, or scaled down to kMaxModelImageSide.
v1::ImageShape ModelShape(const Image& image);

// Scales `image` down to `shape`, whatever its aspect ratio, and makes it grey or colour to match.
absl::StatusOr<Image> FitImage(Image image, const v1::ImageShape& shape);

// As in "the image is 20x20 pixels, but the model takes 28x28".
absl::Status WrongImageSize(const Image& image, const v1::ImageShape& shape);

}  // namespace farpoint
