#include "data/formats/image/image.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "data/read/dataset_reader.h"

namespace farpoint {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

std::string BigEndian(uint32_t value) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(value >> shift);
  return bytes;
}

std::string Idx(const std::vector<uint32_t>& sizes, const std::string& values) {
  std::string bytes = BigEndian(0x800 + sizes.size());
  for (const uint32_t size : sizes) bytes += BigEndian(size);
  return bytes + values;
}

Image Flat(int height, int width, const std::vector<uint8_t>& colour) {
  Image image{height, width, static_cast<int>(colour.size())};
  for (int i = 0; i < height * width; ++i) {
    image.pixels.insert(image.pixels.end(), colour.begin(), colour.end());
  }
  return image;
}

// Of 1, 3 or 4 channels: grey, RGB or CMYK. The first has so many samples to each of the others'.
std::string Jpeg(Image image, int across = 1, int down = 1) {
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* out = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &out, &size);
  jpeg.image_width = image.width;
  jpeg.image_height = image.height;
  jpeg.input_components = image.channels;
  jpeg.in_color_space = image.channels == 1   ? JCS_GRAYSCALE
                        : image.channels == 3 ? JCS_RGB
                                              : JCS_CMYK;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, 95, TRUE);
  jpeg.comp_info[0].h_samp_factor = across;
  jpeg.comp_info[0].v_samp_factor = down;
  jpeg_start_compress(&jpeg, TRUE);
  for (size_t at = 0; at < image.size(); at += image.size() / image.height) {
    JSAMPROW row = &image.pixels[at];
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string bytes(out, out + size);
  std::free(out);
  return bytes;
}

// Puts a chunk after a PNG file's header.
std::string WithChunk(std::string png, const std::string& type, const std::string& data) {
  const std::string body = type + data;
  const uint32_t crc = crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return png.insert(33, BigEndian(data.size()) + body + BigEndian(crc));
}

// A tiny PNG file that claims to be 50,000 pixels square.
std::string Bomb() {
  std::string png = EncodePng(Flat(1, 1, {0}));
  png.replace(16, 8, BigEndian(50'000) + BigEndian(50'000));
  return png.replace(29, 4, BigEndian(crc32(0, reinterpret_cast<const Bytef*>(&png[12]), 17)));
}

class Images : public ::testing::Test {
 protected:
  ~Images() override { std::filesystem::remove_all(folder_); }

  std::string Write(const std::string& name, const std::string& bytes) {
    const std::filesystem::path path = folder_ + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
  }
  absl::StatusOr<Dataset> Train(const std::string& path, const std::string& labels = "") {
    std::vector<std::string> notes;
    return ReadTrainingImages(path, labels, notes);
  }
  std::string Refusal(const std::string& path, const std::string& labels = "") {
    return std::string{Train(path, labels).status().message()};
  }

  std::string folder_ = absl::StrCat(::testing::TempDir(), "images_", getpid());
};

TEST_F(Images, ReadsIdx) {
  const std::string images = Write("images", Idx({2, 1, 3}, "\1\2\3\4\5\xff"));
  const std::string labels = Write("labels", Idx({2}, "\12\2"));
  const Dataset data = Train(images, labels).value();
  EXPECT_EQ(data.schema.image().ShortDebugString(), "height: 1 width: 3 channels: 1");
  EXPECT_THAT(data.inputs.values, ElementsAre(1, 2, 3, 4, 5, 255));
  EXPECT_THAT(data.schema.classes(), ElementsAre("2", "10"));
  EXPECT_THAT(data.targets.values, ElementsAre(1, 0));
  EXPECT_THAT(ReadDataset(images, data.schema, {.labels = labels})->targets.values,
              ElementsAre(1, 0));
  EXPECT_THAT(ReadDataset(Write("other", Idx({1, 2, 3}, "abcdef")), data.schema)->inputs.errors,
              ElementsAre(Pair(0, HasSubstr("is 3x2 pixels, but the model takes 3x1"))));

  EXPECT_THAT(Refusal(images), HasSubstr("labels"));
  EXPECT_THAT(Refusal(labels, images), HasSubstr("holds labels"));
  EXPECT_THAT(Refusal(Write("three", Idx({3, 1, 1}, "abc")), labels), HasSubstr("2 labels for 3"));
  EXPECT_THAT(Refusal(Write("cut", Idx({2, 1, 3}, "abcd")), labels), HasSubstr("cut short"));
  EXPECT_THAT(Refusal(Write("long", Idx({2, 1, 1}, "abc")), labels), HasSubstr("goes on"));
  EXPECT_THAT(Refusal(Write("huge", Idx({2, ~0U, ~0U}, "")), labels), HasSubstr("64 million"));
}

TEST_F(Images, ScalesAFolderDownAsPredictionDoes) {
  Write("dog/1.png", EncodePng(Flat(48, 64, {200})));
  Write("cat/1.PNG", EncodePng(Flat(48, 64, {10, 10, 10})));
  Write("cat/2.jpg", Jpeg(Flat(100, 90, {90})));
  Write("cat/._2.jpg", "not an image");
  Write("README.txt", "not an image");
  const Dataset data = Train(folder_).value();
  EXPECT_EQ(data.schema.image().ShortDebugString(), "height: 24 width: 32 channels: 1");
  EXPECT_THAT(data.schema.classes(), ElementsAre("cat", "dog"));
  EXPECT_THAT(data.targets.values, ElementsAre(0, 0, 1));
  EXPECT_EQ(data.inputs[0][100], 10);
  EXPECT_THAT(data.inputs[1][100], DoubleNear(90, 1));
  const Dataset again = ReadDataset(folder_, data.schema).value();
  EXPECT_EQ(again.inputs.values, data.inputs.values);
  EXPECT_EQ(again.targets.values, data.targets.values);

  const std::string red = Write("dog/2.png", EncodePng(Flat(48, 64, {255, 0, 0})));
  EXPECT_EQ(Train(folder_)->schema.image().channels(), 3);
  EXPECT_THAT(ReadDataset(red, data.schema)->inputs.values, Each(76));
}

TEST(ImageTest, APhotographIsTurnedUprightAsItsExifTagSays) {
  // Blocks of 8x8 pixels, which JPEG keeps flat: 1 2 3 above 4 5 6, in steps of 40.
  Image stored{16, 24, 1};
  for (int i = 0; i < 16 * 24; ++i) stored.pixels.push_back(40 * (i / 192 * 3 + i % 24 / 8 + 1));
  const std::vector<std::string> upright = {"123/456/",  "321/654/",  "654/321/",  "456/123/",
                                            "14/25/36/", "41/52/63/", "63/52/41/", "36/25/14/"};
  for (uint32_t tag = 1; tag <= 8; ++tag) {
    std::string exif = BigEndian(0xffe10022) + "Exif";
    for (const uint32_t word : {0x4d4dU, 0x2a0000U, 0x80001U, 0x1120003U, 1U, tag << 16, 0U}) {
      exif += BigEndian(word);
    }
    const std::string jpeg = Jpeg(stored).insert(2, exif);
    const Image image = DecodeImage(jpeg).value();
    std::string blocks;
    for (int row = 0; row < image.height; row += 8, blocks += '/') {
      for (int column = 0; column < image.width; column += 8) {
        absl::StrAppend(&blocks, (image.pixels[3 * (row * image.width + column)] + 20) / 40);
      }
    }
    EXPECT_EQ(blocks, upright[tag - 1]);
    EXPECT_EQ(DecodeImage(jpeg, /*size_only=*/true)->width, image.width);
  }
}

TEST_F(Images, EachBadFileGetsItsOwnError) {
  const std::string png = EncodePng(Flat(8, 8, {7})), jpeg = Jpeg(Flat(64, 64, {7}));
  Write("a/1.png", EncodePng(Flat(4, 8, {7})));
  Write("a/2.png", png.substr(0, png.size() - 20));
  Write("a/3.jpg", jpeg.substr(0, jpeg.size() - 20));
  Write("a/4.png", Bomb());
  Write("a/5.png", "text");
  Write("b/6.png", png);
  v1::Schema schema;
  *schema.mutable_image() = ModelShape(Flat(8, 8, {7}));
  const Dataset data = ReadDataset(folder_, schema).value();
  EXPECT_THAT(data.inputs.errors, ElementsAre(Pair(0, HasSubstr("1.png\": the image is 8x4")),
                                              Pair(1, HasSubstr("PNG file is damaged")),
                                              Pair(2, HasSubstr("JPEG file is damaged")),
                                              Pair(3, HasSubstr("50000x50000")),
                                              Pair(4, HasSubstr("not a PNG or JPEG"))));
  EXPECT_EQ(data.inputs[5][63], 7);
  EXPECT_THAT(Refusal(folder_), HasSubstr("4.png: the image is 50000x50000"));
}

TEST(Image, UnusualJpegsAreRead) {
  const std::string plain = Jpeg(Flat(32, 32, {200, 100, 50}));
  const size_t scan = plain.find("\xff\xda");
  std::string no_spectrum = plain;
  no_spectrum[scan + 12] = 0;  // Se, which some phones leave 0 in a baseline file.
  for (const std::string& jpeg :
       {Jpeg(Flat(32, 32, {200, 100, 50}), 4, 2), Jpeg(Flat(32, 32, {250, 125, 62, 204})),
        std::string(plain).insert(scan, "spare"), no_spectrum}) {
    const absl::StatusOr<Image> image = DecodeImage(jpeg);
    ASSERT_TRUE(image.ok()) << image.status();
    ASSERT_EQ(image->pixels.size(), 32 * 32 * 3);
    EXPECT_THAT(std::vector<double>(image->pixels.end() - 3, image->pixels.end()),
                ElementsAre(DoubleNear(200, 2), DoubleNear(100, 2), DoubleNear(50, 2)));
  }
}

TEST(Image, ExifIsFoundAnywhereAndGammaIsIgnored) {
  using namespace std::string_literals;
  const std::string turn = "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"s;
  const std::string segments = "\xff\xfe\0\x04hi\xff\xe1\0\x22"s + "Exif\0\0"s + turn;
  EXPECT_EQ(DecodeImage(Jpeg(Flat(8, 16, {7})).insert(2, segments))->height, 16);
  const std::string png = EncodePng(Flat(8, 16, {100}));
  EXPECT_EQ(DecodeImage(WithChunk(png, "eXIf", turn))->height, 16);
  // The encoder's own sRGB chunk would overrule a gamma, so it goes.
  const std::string bare = png.substr(0, 33) + png.substr(png.find("IDAT") - 4);
  EXPECT_THAT(DecodeImage(WithChunk(bare, "gAMA", BigEndian(100'000)))->pixels, Each(100));
}

}  // namespace
}  // namespace farpoint
