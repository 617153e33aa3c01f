#include "data/formats/image/image.h"

#include <libexif/exif-data.h>
#include <png.h>
#define STB_IMAGE_RESIZE_STATIC
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "data/formats/image/jpeg.h"

namespace farpoint {
namespace {

// A PNG file without the chunks from which libpng would correct its colours: a model takes the
// stored values, as Pillow gives them. A chunk is a length, a type, data and a CRC.
std::string WithoutColourChunks(std::string_view png, std::string& exif) {
  std::string kept(png.substr(0, 8));
  for (png.remove_prefix(kept.size()); png.size() >= 12;) {
    const size_t length = png_get_uint_32(reinterpret_cast<png_const_bytep>(png.data()));
    const std::string_view chunk = png.substr(0, length + 12), type = chunk.substr(4, 4);
    if (type == "eXIf") exif.assign("Exif\0\0", 6).append(chunk.substr(8, length));
    if (type != "gAMA" && type != "cHRM" && type != "iCCP" && type != "sRGB") kept += chunk;
    png.remove_prefix(chunk.size());
  }
  return kept;
}

absl::StatusOr<Image> DecodePng(std::string_view file, bool size_only, std::string& exif) {
  const std::string bytes = WithoutColourChunks(file, exif);
  png_image png{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, void (*)(png_imagep)> release(&png, png_image_free);
  const auto damaged = [&] { return Invalid("the PNG file is damaged (", png.message, ")"); };
  if (!png_image_begin_read_from_memory(&png, bytes.data(), bytes.size())) return damaged();
  FARPOINT_RETURN_IF_ERROR(CheckImageSize(png.height, png.width));
  Image image{static_cast<int>(png.height), static_cast<int>(png.width), 3};
  if (size_only) return image;
  image.pixels.resize(image.size());
  png.format = PNG_FORMAT_RGB;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;  // 16 bits are only finer steps of the same scale.
  const png_color white{255, 255, 255};
  if (!png_image_finish_read(&png, &white, image.pixels.data(), 0, nullptr)) return damaged();
  return image;
}

// A camera stores its sensor's rows, and says in an EXIF tag, from 1 to 8, how to stand them up.
int Orientation(const std::string& segment) {
  if (segment.empty()) return 1;
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(segment.data()),
                              segment.size()),
      exif_data_unref);
  const ExifEntry* tag = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (tag == nullptr || tag->format != EXIF_FORMAT_SHORT || tag->size < 2) return 1;
  return exif_get_short(tag->data, exif_data_get_byte_order(exif.get()));
}

Image Upright(Image stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const auto among = [&](std::initializer_list<int> tags) {
    return std::ranges::count(tags, orientation) > 0;
  };
  const bool transposed = orientation > 4, rows_reversed = among({3, 4, 6, 7}),
             columns_reversed = among({2, 3, 7, 8});
  Image image{stored.height, stored.width, stored.channels};
  if (transposed) std::swap(image.height, image.width);
  image.pixels.resize(stored.pixels.size());
  for (size_t i = 0; i < image.pixels.size() / image.channels; ++i) {
    size_t row = i / image.width, column = i % image.width;
    if (transposed) std::swap(row, column);
    if (rows_reversed) row = stored.height - 1 - row;
    if (columns_reversed) column = stored.width - 1 - column;
    std::copy_n(&stored.pixels[(row * stored.width + column) * image.channels], image.channels,
                &image.pixels[i * image.channels]);
  }
  return image;
}

Image WithChannels(const Image& image, int channels) {
  Image result{image.height, image.width, channels};
  for (size_t i = 0; i < image.size(); i += image.channels) {
    const uint8_t* pixel = &image.pixels[i];
    // The luma of ITU-R BT.601.
    const uint8_t grey = image.channels == 1
                             ? *pixel
                             : (299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2] + 500) / 1000;
    result.pixels.insert(result.pixels.end(), channels, grey);
  }
  return result;
}

}  // namespace

absl::StatusOr<Image> DecodeImage(std::string_view bytes, bool size_only) {
  const bool png = bytes.starts_with("\x89PNG");
  if (!png && !bytes.starts_with("\xff\xd8")) return Invalid("the file is not a PNG or JPEG image");
  std::string exif;
  FARPOINT_ASSIGN_OR_RETURN(Image stored, (png ? DecodePng : DecodeJpeg)(bytes, size_only, exif));
  return Upright(std::move(stored), Orientation(exif));
}

std::string EncodePng(const Image& image) {
  png_image png{.version = PNG_IMAGE_VERSION};
  png.width = image.width;
  png.height = image.height;
  png.format = image.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr);
  bytes.resize(size);
  return bytes;
}

absl::Status CheckImageSize(size_t height, size_t width) {
  if (height > 0 && width > 0 && height <= kMaxImagePixels / width) return absl::OkStatus();
  return Invalid("the image is ", width, "x", height, " pixels; it must have from 1 to ",
                 kMaxImagePixels / 1'000'000, " million");
}

v1::ImageShape ModelShape(const Image& image) {
  const double scale =
      std::min(1.0, 1.0 * kMaxModelImageSide / std::max(image.height, image.width));
  v1::ImageShape shape;
  shape.set_height(std::max(1L, std::lround(image.height * scale)));
  shape.set_width(std::max(1L, std::lround(image.width * scale)));
  shape.set_channels(image.channels);
  return shape;
}

absl::StatusOr<Image> FitImage(Image image, const v1::ImageShape& shape) {
  if (image.height < shape.height() || image.width < shape.width()) {
    return WrongImageSize(image, shape);
  }
  if (image.height > shape.height() || image.width > shape.width()) {
    Image small{shape.height(), shape.width(), image.channels};
    small.pixels.resize(small.size());
    if (!stbir_resize_uint8(image.pixels.data(), image.width, image.height, 0, small.pixels.data(),
                            small.width, small.height, 0, image.channels)) {
      return absl::ResourceExhaustedError("the image is too large to scale down");
    }
    image = std::move(small);
  }
  return image.channels == shape.channels() ? image : WithChannels(image, shape.channels());
}

absl::Status WrongImageSize(const Image& image, const v1::ImageShape& shape) {
  return Invalid("the image is ", image.width, "x", image.height, " pixels, but the model takes ",
                 shape.width(), "x", shape.height());
}

}  // namespace farpoint
