#include "model/store/migrate.h"

#include <string>
#include <vector>

#include "google/protobuf/unknown_field_set.h"
#include "model/features/kind.h"
#include "model/store/enum_names.h"

namespace farpoint {
namespace {

// Removes a field that the message no longer has, and gives its text.
std::string TakeRetired(google::protobuf::Message& message, int number) {
  google::protobuf::UnknownFieldSet& fields =
      *message.GetReflection()->MutableUnknownFields(&message);
  std::string text;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED) {
      text = field.length_delimited();
    }
  }
  fields.DeleteByNumber(number);
  return text;
}

// Format 1 stored no encodings: a number was one input, and so was each category. A table's flag
// was one kNN scorer on those inputs.
void FromFormat1(v1::Model& model) {
  constexpr int kMemoryRows = 50'000;  // What training from this model gets, as from a later one.
  model.mutable_training()->mutable_options()->set_memory(kMemoryRows);
  for (const v1::Feature& feature : model.schema().features()) {
    KindOf(feature).Fit(feature, {}, EncodingOptions::Plain(),
                        *model.mutable_scaling()->add_features());
  }
  v1::OodScore& score = *model.mutable_ood_score();
  if (model.schema().has_image() || !score.has_support()) return;
  *score.mutable_views()->mutable_scaling() = model.scaling();
  v1::View& view = *score.mutable_views()->add_views();
  view.set_slope(1);
  view.mutable_support()->Swap(score.mutable_support());
  score.clear_support();
}

// Keeps those of `items` whose column is `used`; they may be the rows of a table, end to end.
template <typename Items>
void KeepColumns(const std::vector<bool>& used, Items& items) {
  int kept = 0;
  for (int i = 0; i < items.size(); ++i) {
    if (used[i % used.size()]) items.SwapElements(kept++, i);
  }
  items.erase(items.begin() + kept, items.end());
}

// Format 2 gave an identifier a place among the features, though no inputs.
void DropIdentifiers(v1::Model& model) {
  constexpr int kIdentifier = 2;
  std::vector<bool> used;
  for (const v1::Feature& feature : model.schema().features())
    used.push_back(feature.kind() != kIdentifier);
  if (std::ranges::count(used, false) == 0) return;
  KeepColumns(used, *model.mutable_schema()->mutable_features());
  KeepColumns(used, *model.mutable_scaling()->mutable_features());
  KeepColumns(used, *model.mutable_training()->mutable_feature_relevance());
  if (model.has_profile()) KeepColumns(used, *model.mutable_profile()->mutable_features());
  if (model.ood_score().has_views()) {
    KeepColumns(used,
                *model.mutable_ood_score()->mutable_views()->mutable_scaling()->mutable_features());
  }
  if (!model.has_kept_rows()) return;
  v1::KeptRows& kept = *model.mutable_kept_rows();
  for (v1::Tensor* rows : {kept.mutable_inputs(), kept.mutable_faults()}) {
    KeepColumns(used, *rows->mutable_values());
    rows->set_columns(model.schema().features_size());
  }
}

// Format 2 held choices as text.
void FromFormat2(v1::Model& model) {
  v1::TrainingOptions& options = *model.mutable_training()->mutable_options();
  options.set_mean_function(EnumNamed<v1::MeanFunction>(TakeRetired(options, 4)));
  options.set_bound(EnumNamed<v1::Bound>(TakeRetired(options, 5)));
  options.set_transform(EnumNamed<v1::Transform>(TakeRetired(options, 18)));
  model.mutable_schema()->set_in_time_order(TakeRetired(options, 12) == "last");
  v1::OodScore& score = *model.mutable_ood_score();
  score.set_kind(EnumNamed<v1::OodScoreKind>(TakeRetired(score, 1)));
  model.DiscardUnknownFields();
  DropIdentifiers(model);
}

}  // namespace

void Migrate(int format, v1::Model& model) {
  if (format < 2) FromFormat1(model);
  if (format < 3) FromFormat2(model);
  model.set_format_version(format);
}

// Older releases hashed the job in ways that cannot be repeated. Format 1 had the papers' model.
void Migrate(int format, v1::TrainingCheckpoint& checkpoint) {
  if (format < 3) checkpoint.clear_job();
  for (v1::Model& start : *checkpoint.mutable_starts()) {
    Migrate(format, start);
    if (format > 1) continue;
    start.mutable_training()->mutable_options()->set_plain(true);
    start.mutable_training()->mutable_options()->clear_memory();
  }
}

}  // namespace farpoint
