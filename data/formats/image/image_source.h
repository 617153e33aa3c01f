#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "data/formats/image/image.h"
#include "data/read/paths.h"

namespace farpoint {

// The images of an IDX file, or of folders, those below them, and PNG or JPEG files, in order.
class ImageSource {
 public:
  // `labels` is the IDX file of an IDX file's classes, or empty.
  static absl::StatusOr<std::unique_ptr<ImageSource>> Open(const Paths& paths,
                                                           const std::string& labels);
  virtual ~ImageSource() = default;

  virtual size_t size() const = 0;
  virtual bool labelled() const = 0;
  // An image's path, or its place in an IDX file, as in "digits.idx#0".
  virtual std::string Name(size_t index) const = 0;
  // Its class: a number of the labels file, or the folder that it is in. Empty if it has none.
  virtual std::string Label(size_t index) const = 0;

  // The most common size, as an image without pixels.
  virtual absl::StatusOr<Image> UsualSize() const = 0;

  // Reads image `index`, one after the last, and fits it to `shape`. A fault of that image alone
  // goes to `image`; a fault of the stream is returned.
  virtual absl::Status Read(size_t index, const v1::ImageShape& shape,
                            absl::StatusOr<Image>& image) = 0;
};

// Why images without classes will not do.
absl::Status Unlabelled(const std::string& path);

}  // namespace farpoint
