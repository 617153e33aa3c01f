#include "data/formats/image/image_source.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "base/files.h"
#include "base/option_name.h"
#include "data/read/byte_stream.h"
#include "data/read/table_source.h"
#include "data/table/text.h"

namespace farpoint {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIdxOfBytes("\0\0\x08", 3);

absl::StatusOr<std::string> ReadExactly(ByteStream& stream, size_t count) {
  std::string bytes;
  FARPOINT_RETURN_IF_ERROR(stream.Append(count, bytes));
  if (bytes.size() < count) return Invalid(stream.name(), " is an IDX file that is cut short");
  return bytes;
}

// An IDX file goes on, after kIdxOfBytes, with its rank and its big-endian 32-bit sizes.
absl::StatusOr<std::vector<size_t>> ReadSizes(ByteStream& stream) {
  FARPOINT_ASSIGN_OR_RETURN(const std::string rank, ReadExactly(stream, 1));
  std::vector<size_t> sizes(static_cast<uint8_t>(rank[0]));
  FARPOINT_ASSIGN_OR_RETURN(const std::string bytes, ReadExactly(stream, 4 * sizes.size()));
  for (size_t i = 0; i < bytes.size(); ++i) {
    sizes[i / 4] = sizes[i / 4] << 8 | static_cast<uint8_t>(bytes[i]);
  }
  return sizes;
}

absl::StatusOr<std::string> ReadLabels(const std::string& path, size_t images) {
  FARPOINT_ASSIGN_OR_RETURN(const auto stream, ByteStream::Open(path));
  std::string magic;
  FARPOINT_RETURN_IF_ERROR(stream->Append(kIdxOfBytes.size(), magic));
  const absl::Status not_labels = Invalid(path, " is not an IDX file of labels, one byte each");
  if (magic != kIdxOfBytes) return not_labels;
  FARPOINT_ASSIGN_OR_RETURN(const std::vector<size_t> sizes, ReadSizes(*stream));
  if (sizes.size() != 1) return not_labels;
  if (sizes[0] != images) {
    return Invalid(path, " has ", Count(sizes[0], "label"), " for ", Count(images, "image"));
  }
  return ReadExactly(*stream, images);
}

class IdxImages : public ImageSource {
 public:
  absl::Status Open(std::unique_ptr<ByteStream> stream, const std::string& labels) {
    stream_ = std::move(stream);
    FARPOINT_ASSIGN_OR_RETURN(std::vector<size_t> sizes, ReadSizes(*stream_));
    if (sizes.size() == 3) sizes.push_back(1);
    if (sizes.size() != 4 || (sizes[3] != 1 && sizes[3] != 3)) {
      return Invalid(stream_->name(),
                     sizes.size() == 1
                         ? " holds labels, not images; give it with " + OptionName("labels")
                         : " is not of the shape images x height x width, with 1 or 3 channels");
    }
    FARPOINT_RETURN_IF_ERROR(At(stream_->name(), CheckImageSize(sizes[1], sizes[2])));
    count_ = sizes[0];
    blank_ = {static_cast<int>(sizes[1]), static_cast<int>(sizes[2]), static_cast<int>(sizes[3])};
    if (!labels.empty()) {
      FARPOINT_ASSIGN_OR_RETURN(labels_, ReadLabels(labels, count_));
    }
    return absl::OkStatus();
  }

  size_t size() const override { return count_; }
  bool labelled() const override { return !labels_.empty(); }
  std::string Name(size_t index) const override {
    return absl::StrCat(stream_->name(), "#", index);
  }
  std::string Label(size_t index) const override {
    return labelled() ? absl::StrCat(+static_cast<uint8_t>(labels_[index])) : "";
  }
  absl::StatusOr<Image> UsualSize() const override { return blank_; }

  absl::Status Read(size_t index, const v1::ImageShape& shape,
                    absl::StatusOr<Image>& image) override {
    FARPOINT_ASSIGN_OR_RETURN(const std::string bytes, ReadExactly(*stream_, blank_.size()));
    // Another shape most likely means another data set, so only a training run's scaling is done.
    const v1::ImageShape own = ModelShape(blank_);
    if (own.height() == shape.height() && own.width() == shape.width()) {
      image = FitImage({blank_.height, blank_.width, blank_.channels, {bytes.begin(), bytes.end()}},
                       shape);
    } else {
      image = WrongImageSize(blank_, shape);
    }
    if (index + 1 < count_) return absl::OkStatus();
    std::string rest;  // Reading to the end also checks gzip's checksum.
    FARPOINT_RETURN_IF_ERROR(stream_->Append(1, rest));
    if (rest.empty()) return absl::OkStatus();
    return Invalid(stream_->name(), " goes on after the ", Count(count_, "image"), " it declares");
  }

 private:
  std::unique_ptr<ByteStream> stream_;
  size_t count_ = 0;
  Image blank_;
  std::string labels_;
};

class ImageFiles : public ImageSource {
 public:
  ImageFiles() = default;
  // One file that has been read already.
  ImageFiles(const std::string& name, std::string bytes)
      : files_{{name, ""}}, only_(std::move(bytes)) {}

  // Adds the images in a folder, or one image.
  absl::Status List(const std::string& folder) {
    std::error_code error;
    const size_t before = files_.size();
    if (fs::is_regular_file(folder, error)) {
      files_.emplace_back(folder, "");
      return absl::OkStatus();
    }
    for (fs::recursive_directory_iterator entry(
             folder, fs::directory_options::follow_directory_symlink, error);
         !error && entry != fs::end(entry); entry.increment(error)) {
      const fs::path& path = entry->path();
      const std::string name = path.filename();
      const std::string extension = absl::AsciiStrToLower(path.extension().string());
      if (name.starts_with('.') || name == "__MACOSX") {
        entry.disable_recursion_pending();
      } else if (extension == ".png" || extension == ".jpg" || extension == ".jpeg") {
        const fs::path below = path.lexically_relative(folder);
        files_.emplace_back(path, entry.depth() > 0 ? below.begin()->string() : "");
      }
    }
    if (error) return absl::ErrnoToStatus(error.value(), "cannot list the images in " + folder);
    if (files_.size() == before) {
      return Invalid(FolderIsNoTable(folder).message(), ". It holds no .png, .jpg or .jpeg file");
    }
    std::sort(files_.begin() + before, files_.end());
    return absl::OkStatus();
  }

  size_t size() const override { return files_.size(); }
  bool labelled() const override {
    return std::ranges::any_of(files_, [](const auto& file) { return !file.second.empty(); });
  }
  std::string Name(size_t index) const override { return AsText(files_[index].first); }
  std::string Label(size_t index) const override { return AsText(files_[index].second); }

  absl::StatusOr<Image> UsualSize() const override {
    std::map<std::pair<int, int>, size_t> counts;
    for (size_t i = 0; i < size(); ++i) {
      const absl::StatusOr<Image> image = Decode(i, true);
      FARPOINT_RETURN_IF_ERROR(At(Name(i), image.status()));
      ++counts[{image->height, image->width}];
    }
    const auto usual = std::ranges::max_element(counts, {}, [](auto& one) { return one.second; });
    return Image{usual->first.first, usual->first.second, 3};
  }

  absl::Status Read(size_t index, const v1::ImageShape& shape,
                    absl::StatusOr<Image>& image) override {
    image = Decode(index, false);
    if (image.ok()) image = FitImage(*std::move(image), shape);
    return absl::OkStatus();
  }

 private:
  static std::string AsText(const std::string& name) {
    return IsUtf8(name) ? name : absl::CEscape(name);
  }

  absl::StatusOr<Image> Decode(size_t index, bool size_only) const {
    if (!only_.empty()) return DecodeImage(only_, size_only);
    const auto bytes = ReadFile(files_[index].first, kMaxImageFileBytes);
    if (!bytes.ok()) return Invalid(AsText(std::string{bytes.status().message()}));
    return DecodeImage(*bytes, size_only);
  }

  std::vector<std::pair<std::string, std::string>> files_;  // Each one's path and label.
  std::string only_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ImageSource>> ImageSource::Open(const Paths& paths,
                                                               const std::string& labels) {
  const absl::Status stray_labels =
      Invalid(OptionName("labels"),
              " goes with an IDX file; image files take their class from their folder");
  if (paths.empty()) return Invalid("no file was given");
  if (std::error_code absent; paths.size() > 1 || fs::is_directory(paths[0], absent)) {
    if (!labels.empty()) return stray_labels;
    auto files = std::make_unique<ImageFiles>();
    for (const std::string& path : paths) FARPOINT_RETURN_IF_ERROR(files->List(path));
    return files;
  }
  FARPOINT_ASSIGN_OR_RETURN(auto stream, ByteStream::Open(paths[0]));
  std::string bytes;
  FARPOINT_RETURN_IF_ERROR(stream->Append(kIdxOfBytes.size(), bytes));
  if (bytes == kIdxOfBytes) {
    auto images = std::make_unique<IdxImages>();
    FARPOINT_RETURN_IF_ERROR(images->Open(std::move(stream), labels));
    return images;
  }
  if (bytes != "\x89PN" && bytes != "\xff\xd8\xff") {
    return Invalid(stream->name(),
                   " holds no images: it is not a folder, a PNG or JPEG file, or an IDX file of "
                   "unsigned bytes");
  }
  if (!labels.empty()) return stray_labels;
  FARPOINT_RETURN_IF_ERROR(stream->Append(kMaxImageFileBytes, bytes));
  if (bytes.size() > kMaxImageFileBytes) {
    return Invalid(stream->name(), " is larger than the limit of ", kMaxImageFileBytes, " bytes");
  }
  return std::make_unique<ImageFiles>(stream->name(), std::move(bytes));
}

absl::Status Unlabelled(const std::string& path) {
  return Invalid("the images of ", path, " have no classes; give ", OptionName("labels"),
                 " with an IDX file, or put image files in one "
                 "folder for each class");
}

}  // namespace farpoint
