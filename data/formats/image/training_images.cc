#include <algorithm>
#include <map>

#include "data/formats/image/image_source.h"
#include "data/read/dataset_reader.h"
#include "data/table/codes.h"

namespace farpoint {
namespace {

constexpr size_t kMaxTrainingValues = 1'000'000'000;

absl::Status ReadClasses(const ImageSource& source, const std::string& path, Dataset& data) {
  if (!source.labelled()) return Unlabelled(path);
  std::map<std::string, double> indices;
  for (size_t i = 0; i < source.size(); ++i) {
    if (source.Label(i).empty()) {
      return Invalid(source.Name(i), " has no class; move it into its class's folder");
    }
    indices[source.Label(i)];
  }
  if (indices.size() < 2 || indices.size() > kMaxClasses) {
    return Invalid("a classifier takes from 2 to ", kMaxClasses, " classes, but ", path, " has ",
                   indices.size());
  }
  std::vector<std::string> classes;
  classes.reserve(indices.size());
  for (const auto& [label, index] : indices) classes.push_back(label);
  SortCategories(classes);
  for (size_t i = 0; i < classes.size(); ++i) indices[classes[i]] = i;
  data.schema.mutable_classes()->Add(classes.begin(), classes.end());
  data.schema.set_task(v1::TASK_CLASSIFICATION);
  data.schema.add_targets("label");
  data.targets.width = 1;
  for (size_t i = 0; i < source.size(); ++i) {
    data.targets.values.push_back(indices[source.Label(i)]);
  }
  return absl::OkStatus();
}

bool IsGrey(const std::vector<uint8_t>& rgb) {
  for (size_t i = 0; i < rgb.size(); i += 3) {
    if (rgb[i] != rgb[i + 1] || rgb[i] != rgb[i + 2]) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<Dataset> ReadTrainingImages(const Paths& paths, const std::string& labels,
                                           std::vector<std::string>& notes) {
  FARPOINT_ASSIGN_OR_RETURN(const auto source, ImageSource::Open(paths, labels));
  const std::string path = paths.name();
  Dataset data;
  FARPOINT_RETURN_IF_ERROR(ReadClasses(*source, path, data));
  FARPOINT_ASSIGN_OR_RETURN(const Image usual, source->UsualSize());
  v1::ImageShape& shape = *data.schema.mutable_image() = ModelShape(usual);
  if (source->size() > kMaxTrainingValues / RowWidth(data.schema)) {
    return Invalid(path, " has more than the limit of ", kMaxTrainingValues / RowWidth(data.schema),
                   " training images of its size");
  }

  std::vector<uint8_t> pixels;
  absl::StatusOr<Image> image;
  for (size_t i = 0; i < source->size(); ++i) {
    FARPOINT_RETURN_IF_ERROR(source->Read(i, shape, image));
    if (!image.ok()) return At(source->Name(i), image.status());
    pixels.insert(pixels.end(), image->pixels.begin(), image->pixels.end());
  }
  const size_t step = shape.channels() == 3 && IsGrey(pixels) ? 3 : 1;
  shape.set_channels(shape.channels() / step);
  data.inputs.width = RowWidth(data.schema);
  data.inputs.values.reserve(pixels.size() / step);
  for (size_t i = 0; i < pixels.size(); i += step) data.inputs.values.push_back(pixels[i]);

  if (shape.height() != usual.height || shape.width() != usual.width) {
    notes.push_back(absl::StrCat("scaled the images down to ", shape.width(), "x", shape.height()));
  }
  return data;
}

}  // namespace farpoint
