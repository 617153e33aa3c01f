#include "data/formats/image/jpeg.h"

#include <array>
#include <csetjmp>
#include <cstdio>  // jpeglib.h needs it first.

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace farpoint {
namespace {

// Each scan of a progressive file is a pass over the image, so a small file of many would take
// long.
constexpr int kMaxScans = 500;

// libjpeg reports a fault by calling a function that may not return.
class Decoder {
 public:
  Decoder() {
    jpeg.err = jpeg_std_error(&errors_);
    jpeg.client_data = this;
    errors_.error_exit = Fail;
    errors_.emit_message = [](j_common_ptr common, int level) {
      // These are slips of the camera's or the editor's, which cost no pixel.
      const int code = common->err->msg_code;
      const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_NOT_SEQUENTIAL ||
                            code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM;
      if (level < 0 && !harmless) Fail(common);
    };
    progress_.progress_monitor = [](j_common_ptr common) {
      if (Of(common).jpeg.input_scan_number > kMaxScans) ERREXIT(common, JERR_BAD_PROG_SCRIPT);
    };
    jpeg_create_decompress(&jpeg);
    jpeg.progress = &progress_;
  }
  Decoder(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&jpeg); }

  // Runs `calls` to libjpeg. A fault jumps out of them, so they may own nothing.
  template <typename Calls>
  absl::Status Try(const Calls& calls) {
    if (setjmp(return_point_) != 0) {
      return Invalid("the JPEG file is damaged or of an unusual kind (", message_.data(), ")");
    }
    calls();
    return absl::OkStatus();
  }

  jpeg_decompress_struct jpeg{};

 private:
  static Decoder& Of(j_common_ptr common) { return *static_cast<Decoder*>(common->client_data); }
  static void Fail(j_common_ptr common) {
    common->err->format_message(common, Of(common).message_.data());
    std::longjmp(Of(common).return_point_, 1);
  }

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf return_point_;
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

// Adobe's programs store each ink inverted, as the light that it lets through; black dims the rest.
void InksToRgb(std::vector<uint8_t>& pixels) {
  const size_t count = pixels.size() / 4;
  for (size_t i = 0; i < count; ++i) {
    const int black = pixels[4 * i + 3];
    for (size_t c = 0; c < 3; ++c) pixels[3 * i + c] = (pixels[4 * i + c] * black + 127) / 255;
  }
  pixels.resize(3 * count);
}

}  // namespace

absl::StatusOr<Image> DecodeJpeg(std::string_view bytes, bool size_only, std::string& exif) {
  Decoder decoder;
  jpeg_decompress_struct& jpeg = decoder.jpeg;
  FARPOINT_RETURN_IF_ERROR(decoder.Try([&] {
    jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&jpeg, TRUE);
  }));
  FARPOINT_RETURN_IF_ERROR(CheckImageSize(jpeg.image_height, jpeg.image_width));
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker; marker = marker->next) {
    const std::string_view segment(reinterpret_cast<const char*>(marker->data),
                                   marker->data_length);
    if (exif.empty() && segment.starts_with("Exif")) exif = segment;
  }
  Image image{static_cast<int>(jpeg.image_height), static_cast<int>(jpeg.image_width), 3};
  if (size_only) return image;

  const bool inks = jpeg.out_color_space == JCS_CMYK;
  if (!inks) jpeg.out_color_space = JCS_RGB;
  const size_t row_bytes = static_cast<size_t>(image.width) * (inks ? 4 : 3);
  image.pixels.resize(row_bytes * image.height);
  FARPOINT_RETURN_IF_ERROR(decoder.Try([&] {
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
      JSAMPROW row = &image.pixels[jpeg.output_scanline * row_bytes];
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_decompress(&jpeg);
  }));
  if (inks) InksToRgb(image.pixels);
  return image;
}

}  // namespace farpoint
