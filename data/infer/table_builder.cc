#include "data/infer/table_builder.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/option_name.h"
#include "data/infer/column_signs.h"
#include "data/infer/list_column.h"

namespace farpoint {
namespace {

// All that the options say of a schema.
v1::Schema SchemaOf(const ColumnOptions& options) {
  v1::Schema schema;
  schema.mutable_na_values()->Add(options.na_values.begin(), options.na_values.end());
  schema.mutable_not_na()->Add(options.not_na.begin(), options.not_na.end());
  schema.set_embedding(options.embedding);
  return schema;
}

bool HasCodes(const TypedColumn& column) {
  return std::ranges::any_of(column.feature.categories(), [](const std::string& category) {
    return IsPaddedCode(category) || IsLongCode(category);
  });
}

// One input, or those of a vector.
absl::StatusOr<std::vector<TypedColumn>> InferInputs(RawColumn& column, bool categorical,
                                                     const InferenceContext& context) {
  std::vector<TypedColumn> inputs;
  if (!categorical) {
    FARPOINT_ASSIGN_OR_RETURN(inputs, InferVector(column, context));
  }
  if (inputs.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(inputs.emplace_back(), InferFeature(column, categorical, context));
  }
  return inputs;
}

void AddDetail(const std::string& more, TypedColumn& column) {
  absl::StrAppend(&column.detail, column.detail.empty() ? "" : "; ", more);
}

}  // namespace

absl::StatusOr<std::unique_ptr<TableBuilder>> TableBuilder::Create(std::string name,
                                                                   std::vector<std::string> columns,
                                                                   ColumnOptions options) {
  if (!std::ranges::all_of(options.na_values, IsUtf8))
    return Invalid(OptionName("na_values"), " is not UTF-8");
  for (const std::string& spelling : options.not_na) {
    if (!spelling.empty() && Gaps(v1::Schema()).AmongTimes(spelling)) continue;
    return Invalid(OptionName("not_na"), " names ", Quote(spelling),
                   ", which is no built-in word for a gap");
  }
  if (options.targets.empty() && options.task.value_or(v1::TASK_UNSPECIFIED)) {
    return Invalid(OptionName("task"), " needs a column to predict; name it with ",
                   OptionName("target"));
  }
  if (options.targets.empty() && !options.weight.empty()) {
    return Invalid(OptionName("weight"), " needs a column to predict; name it with ",
                   OptionName("target"));
  }
  if (!options.exposure.empty() &&
      (options.targets.size() != 1 || options.task == v1::TASK_CLASSIFICATION)) {
    return Invalid(OptionName("exposure"), " needs one numeric ", OptionName("target"));
  }
  if (!options.exposure.empty()) options.task = v1::TASK_REGRESSION;
  FARPOINT_ASSIGN_OR_RETURN(ColumnRoles roles, AssignRoles(name, columns, options));
  return std::unique_ptr<TableBuilder>(
      new TableBuilder(std::move(name), std::move(columns), std::move(options), std::move(roles)));
}

TableBuilder::TableBuilder(std::string name, std::vector<std::string> columns,
                           ColumnOptions options, ColumnRoles roles)
    : name_(std::move(name)),
      columns_(std::move(columns)),
      options_(std::move(options)),
      roles_(std::move(roles)),
      schema_(SchemaOf(options_)),
      gaps_(schema_) {
  for (const size_t column : roles_.features) features_.emplace_back(columns_[column], gaps_);
  for (const size_t column : roles_.targets) {
    targets_.emplace_back(columns_[column], gaps_);
    if (options_.task == v1::TASK_CLASSIFICATION) roles_.categorical[column] = true;
  }
  for (const size_t column : roles_.keys) keys_.push_back({columns_[column]});
  for (const size_t column : roles_.weight) {
    weight_parser_.emplace(columns_[column], schema_);
    schema_.set_weight(columns_[column]);
  }
  for (const size_t column : roles_.exposure) exposure_parser_.emplace(columns_[column], schema_);
  if (options_.sampling) sample_.emplace(*options_.sampling);
}

void TableBuilder::BeginSource(RowOrigins::Source source) {
  origins_.sources.push_back(std::move(source));
}

// A row whose target is NA stays for as long as the other targets are codes like it.
bool TableBuilder::LacksTarget(std::span<const Cell> cells, DecimalMark mark) {
  for (size_t t = 0; t < targets_.size(); ++t) {
    const Cell& cell = cells[roles_.targets[t]];
    const std::string_view text = Trim(cell.text);
    if (!targets_[t].IsGap(cell, mark)) {
      na_may_be_class_ = na_may_be_class_ && IsPlaceCode(text);
      continue;
    }
    saw_na_target_ |= text == "NA";
    if (text != "NA" || !na_may_be_class_) return true;
  }
  return false;
}

absl::Status TableBuilder::Add(std::span<const Cell> cells, size_t line, DecimalMark mark) {
  ++rows_offered_;
  if (LacksTarget(cells, mark)) return absl::OkStatus();
  const RowOrigins::Row origin{origins_.sources.size() - 1, line, rows_offered_};
  if (!sample_) return Keep(cells, origin, mark);
  const auto text = [&](const std::vector<size_t>& columns) {
    return columns.size() == 1 ? std::string(Trim(cells[columns[0]].ToString())) : "";
  };
  sample_->Offer(cells, origin, mark, text(roles_.group), text(roles_.targets));
  return absl::OkStatus();
}

double TableBuilder::BytesFor(double rows) const {
  // Each value is held by column and then by row, and a row has its origin and its place in a
  // split.
  if (sample_) rows = std::min(rows, static_cast<double>(options_.sampling->rows));
  return rows * (2.0 * sizeof(double) * (features_.size() + targets_.size()) + 64);
}

absl::Status TableBuilder::KeepSample(std::vector<std::string>& notes) {
  const std::vector<std::string> values = sample_->targets();
  const auto is_word = [](const std::string& value) {
    return ParseNumber(value, DecimalMark::kPoint).kind == ParsedNumber::Kind::kOther;
  };
  const bool classes = !values.empty() && options_.task != v1::TASK_REGRESSION &&
                       (IsCategorical(roles_.targets[0]) || values.size() == 2 ||
                        !options_.labels.empty() || std::ranges::all_of(values, is_word));
  for (const RowSample::Row& row : sample_->Take(classes)) {
    FARPOINT_RETURN_IF_ERROR(Keep(row.cells, row.origin, row.mark));
  }
  rows_passed_over_ = sample_->offered() - origins_.rows.size() - rows_of_no_weight_;
  if (rows_passed_over_ > 0) {
    notes.push_back(absl::StrCat("took a sample of ", origins_.rows.size(), " of the ",
                                 Count(sample_->offered(), "row")));
  }
  sample_.reset();
  return absl::OkStatus();
}

absl::Status TableBuilder::Keep(std::span<const Cell> cells, const RowOrigins::Row& origin,
                                DecimalMark mark) {
  origins_.rows.push_back(origin);
  const auto read = [&](const std::optional<WeightParser>& parser,
                        const std::vector<size_t>& column) -> absl::StatusOr<double> {
    if (!parser) return 1;
    const absl::StatusOr<double> value = parser->FromCell(cells[column[0]], mark);
    return value.ok() ? value : At(origins_.Place(origins_.rows.size() - 1), value.status());
  };
  FARPOINT_ASSIGN_OR_RETURN(const double weight, read(weight_parser_, roles_.weight));
  FARPOINT_ASSIGN_OR_RETURN(const double exposure, read(exposure_parser_, roles_.exposure));
  if (weight == 0 || exposure == 0) {
    origins_.rows.pop_back();
    ++rows_of_no_weight_;
    return absl::OkStatus();
  }
  if (weight_parser_) weights_.push_back(weight);
  if (exposure_parser_) exposures_.push_back(exposure);
  for (size_t t = 0; t < targets_.size(); ++t) targets_[t].Add(cells[roles_.targets[t]], mark);
  for (size_t j = 0; j < features_.size(); ++j) {
    const size_t column = roles_.features[j];
    features_[j].Add(cells[column], mark);
    if (IsCategorical(column) && features_[j].words().size() > kMaxCategories) {
      return TooManyValues(features_[j], false, name_);
    }
  }
  for (size_t k = 0; k < keys_.size(); ++k) {
    const std::string key(Trim(cells[roles_.keys[k]].ToString()));
    keys_[k].values.push_back(key.empty() ? origin.number : std::hash<std::string>()(key));
  }
  for (const size_t column : roles_.group) {
    const std::string group(Trim(cells[column].ToString()));
    if (group.empty()) {
      return Invalid(origins_.Place(groups_.size()), ": column ", Quote(columns_[column]),
                     " has no value, but ", OptionName("group"), " needs one in every row");
    }
    groups_.push_back(group_numbers_.try_emplace(group, group_numbers_.size()).first->second);
  }
  return absl::OkStatus();
}

absl::StatusOr<Dataset> TableBuilder::Finish(std::vector<std::string>& notes, TableReport& report) {
  if (sample_) FARPOINT_RETURN_IF_ERROR(KeepSample(notes));
  const absl::Status no_rows =
      Invalid(name_, " has no rows",
              rows_of_no_weight_ > 0 ? " whose weight and exposure are above zero"
              : rows_offered_ > 0    ? " with a target"
                                     : "");
  if (origins_.rows.empty()) return no_rows;
  const InferenceContext context{options_, name_, origins_, notes};
  FARPOINT_ASSIGN_OR_RETURN(const std::vector<TypedColumn> targets, InferTargets(context));
  FARPOINT_ASSIGN_OR_RETURN(const std::vector<TypedColumn> features,
                            InferFeatures(context, targets));
  report.columns = Describe(targets, features);
  if (std::ranges::count_if(features, &TypedColumn::used) == std::ssize(roles_.exposure)) {
    return Invalid(name_, " has no column left to use as an input",
                   features.empty() ? ""
                                    : absl::StrCat(": ", Quote(features[0].feature.name()), " is ",
                                                   features[0].detail));
  }
  for (const TypedColumn& column : features) {
    if (column.used) *schema_.add_features() = column.feature;
    if (column.is_identifier && schema_.id_column().empty())
      schema_.set_id_column(column.feature.name());
  }
  if (RowWidth(schema_) > kMaxFeatures) {
    return Invalid(name_, " has more than the limit of ", kMaxFeatures,
                   " inputs, with the items of its lists");
  }
  // An item of a list may not take the name of another input.
  FARPOINT_RETURN_IF_ERROR(
      ColumnIndex(FeatureNames(schema_)).Find(FeatureNames(schema_), name_).status());
  if (std::ranges::any_of(targets,
                          [](const TypedColumn& y) { return !y.feature.unit().empty(); })) {
    for (const TypedColumn& y : targets) schema_.add_target_units(y.feature.unit());
  }
  schema_.set_exact_codes(std::ranges::any_of(features, HasCodes) ||
                          std::ranges::any_of(targets, HasCodes));
  Dataset data = Gather(targets, features, report);
  if (data.inputs.size() == 0) return no_rows;
  if (rows_of_no_weight_ > 0) {
    notes.push_back("skipped " + Count(rows_of_no_weight_, "row") +
                    " with a weight or an exposure of 0");
  }
  if (const size_t skipped =
          rows_offered_ - rows_passed_over_ - rows_of_no_weight_ - data.inputs.size();
      skipped > 0) {
    const bool doubtful = saw_na_target_ && !schema_.classes().empty() &&
                          std::ranges::count(schema_.classes(), "NA") +
                                  std::ranges::count(options_.na_values, "NA") ==
                              0;
    notes.push_back(
        absl::StrCat("skipped ", Count(skipped, "row"), " without a target",
                     doubtful ? "; if \"NA\" is a class, use " + OptionName("not_na", "NA") : ""));
  }
  return data;
}

// Two values are classes. So are the labels of an array that count from 0 or 1, and repeat.
bool TableBuilder::NumbersAreClasses(const RawColumn& target) const {
  const size_t distinct = target.DistinctNumbers(kMaxClasses + 1);
  if (distinct == 2) return true;
  if (distinct > kMaxClasses || (distinct > 1 && options_.labels.empty())) return false;
  std::set<std::string> codes;
  bool counting = 2 * distinct <= target.number_cells();
  for (size_t row = 0; row < target.size(); ++row) {
    if (!target.is_number(row)) continue;
    const double value = target.values()[row];
    codes.insert(target.Code(row));
    counting &= value == std::trunc(value) && value >= 0 && value <= distinct;
  }
  return distinct > 1 ? counting : codes.size() > 1;
}

absl::StatusOr<std::vector<TypedColumn>> TableBuilder::InferTargets(
    const InferenceContext& context) {
  std::vector<TypedColumn> targets;
  for (size_t t = 0; t < targets_.size(); ++t) {
    FARPOINT_ASSIGN_OR_RETURN(targets.emplace_back(),
                              InferTarget(targets_[t], IsCategorical(roles_.targets[t]), context));
    const v1::Feature& target = targets.back().feature;
    schema_.add_targets(target.name());
    if (ColumnKindOf(target) == ColumnKind::kCategory &&
        (options_.task == v1::TASK_REGRESSION || targets_.size() > 1)) {
      return Invalid(name_, ": target ", Quote(target.name()), " holds classes such as ",
                     Quote(*target.categories().rbegin()),
                     targets_.size() > 1
                         ? ", and a classifier has only one target"
                         : ", but " + OptionName("task", "regression") + " needs numbers");
    }
  }
  if (targets.empty()) return targets;

  const bool open = !options_.task && targets.size() == 1 && targets[0].is_numeric() &&
                    targets[0].feature.unit().empty();
  if (open && NumbersAreClasses(targets_[0])) {
    FARPOINT_ASSIGN_OR_RETURN(targets[0], NumbersAsClasses(targets_[0], context));
  }
  const auto& classes = targets[0].feature.categories();
  if (classes.size() == 1) {
    return Invalid(name_, ": target ", Quote(schema_.targets(0)), " is ", Quote(classes[0]),
                   " in every row; a classifier needs two classes or more");
  }
  schema_.set_task(classes.empty() ? v1::TASK_REGRESSION : v1::TASK_CLASSIFICATION);
  *schema_.mutable_classes() = classes;
  if (options_.task) return targets;

  const std::string names = QuoteList({schema_.targets().begin(), schema_.targets().end()});
  if (classes.empty()) {
    const bool few = open && targets_[0].DistinctNumbers(31) <= 30;
    context.notes.push_back(absl::StrCat(
        "chose regression for the numbers in ", names,
        few ? "; if they stand for classes, use " + OptionName("task", "classification") : ""));
  } else {
    context.notes.push_back(
        absl::StrCat("chose classification for the ", classes.size(), " values of ", names,
                     open ? "; " + OptionName("task", "regression") + " overrides this" : ""));
  }
  return targets;
}

absl::StatusOr<std::vector<TypedColumn>> TableBuilder::InferFeatures(
    const InferenceContext& context, const std::vector<TypedColumn>& targets) {
  std::vector<TypedColumn> features;
  absl::Status refusal;
  std::vector<std::string> also_refused;  // Naming them all at once saves the user a run for each.
  for (size_t j = 0; j < features_.size(); ++j) {
    RawColumn raw = std::move(features_[j]);  // Its memory is freed as the typed column's grows.
    const size_t position = roles_.features[j];
    if (std::ranges::count(roles_.exposure, position) > 0) {
      TypedColumn& exposure = features.emplace_back(TypedColumn{
          .values = std::move(exposures_), .column = position, .detail = "the exposure"});
      exposure.feature.set_name(raw.name());
      exposure.feature.set_exposure(true);
      continue;
    }
    auto columns = InferInputs(raw, IsCategorical(position), context);
    if (!columns.ok()) {
      if (!refusal.ok()) also_refused.push_back(raw.name());
      refusal.Update(columns.status());
      continue;
    }
    for (TypedColumn& column : *columns) {
      column.column = position;
      const size_t gaps =
          std::ranges::count_if(column.values, [](double x) { return std::isnan(x); });
      if (gaps == origins_.rows.size() && !column.in_vector) {
        column.LeaveOut("empty");
      } else if (gaps > 0 || roles_.allow_missing[position]) {
        column.feature.set_may_be_missing(true);
        if (gaps > 0) AddDetail(Count(gaps, "gap"), column);
      }
      features.push_back(std::move(column));
    }
  }
  if (!also_refused.empty()) {
    return Invalid(refusal.message(), ". You may need to correct or leave out ",
                   QuoteList(also_refused), " as well");
  }
  FARPOINT_RETURN_IF_ERROR(refusal);
  if (options_.features.empty()) LeaveOutNumberings(targets, features);
  return features;
}

// A counter may be a row's number, or a step in time that matters. The targets tell which.
void TableBuilder::LeaveOutNumberings(const std::vector<TypedColumn>& targets,
                                      std::vector<TypedColumn>& features) const {
  for (TypedColumn& column : features) {
    if (!column.is_numeric() || column.in_vector || column.feature.exposure()) continue;
    const Numbering numbering = NumberingOf(column.feature.name(), column.values);
    const auto follows = [&](const TypedColumn& y) { return Follows(y.values, column.values); };
    const bool counts =
        numbering == Numbering::kCounter || (numbering == Numbering::kRising && !targets.empty());
    if (numbering == Numbering::kId ||
        (counts && std::ranges::count_if(features, &TypedColumn::used) > 1 &&
         std::ranges::none_of(targets, follows))) {
      column.is_identifier = true;
      column.LeaveOut("an identifier" + HowToKeep());
    } else if (numbering == Numbering::kRepeatedId) {
      AddDetail("if these are codes, use " + OptionName("categorical"), column);
    } else if (numbering != Numbering::kNone) {
      AddDetail("if it counts the rows, leave it out with " + OptionName("ignore") +
                    ", or new ones may all be flagged",
                column);
    }
  }
}

std::vector<ColumnReport> TableBuilder::Describe(const std::vector<TypedColumn>& targets,
                                                 const std::vector<TypedColumn>& features) const {
  std::vector<ColumnReport> reports;
  reports.reserve(columns_.size());
  for (size_t column = 0; column < columns_.size(); ++column) {
    const std::string& name = columns_[column];
    reports.push_back({name.empty() ? absl::StrCat("column ", column + 1) : name, "left out",
                       roles_.why_unused[column].reason, -1, roles_.why_unused[column].asked});
  }
  for (const size_t column : roles_.group) {
    reports[column] = {columns_[column], "group", Count(group_numbers_.size(), "value")};
  }
  for (const size_t column : roles_.weight) reports[column] = {columns_[column], "weight"};
  for (size_t t = 0; t < targets.size(); ++t) {
    reports[roles_.targets[t]] = {targets[t].feature.name(), "target", targets[t].detail};
  }
  std::vector<std::vector<ColumnReport>> inputs(columns_.size());  // Several for a vector.
  int index = 0;
  for (const TypedColumn& column : features) {
    inputs[column.column].push_back(
        {column.feature.name(),
         column.used ? ColumnKindName(ColumnKindOf(column.feature)) : "left out", column.detail,
         column.used ? index++ : -1});
  }
  std::vector<ColumnReport> all;
  for (size_t column = 0; column < columns_.size(); ++column) {
    if (inputs[column].empty()) all.push_back(reports[column]);
    all.insert(all.end(), inputs[column].begin(), inputs[column].end());
  }
  return all;
}

Dataset TableBuilder::Gather(const std::vector<TypedColumn>& targets,
                             const std::vector<TypedColumn>& features, TableReport& report) const {
  Dataset data{schema_, {RowWidth(schema_)}, {targets.size()}};
  data.inputs.values.reserve(origins_.rows.size() * data.inputs.width);
  RowOrigins& origins = report.origins = {origins_.sources};
  for (const KeyColumn& key : keys_) report.keys.push_back({key.name});
  for (size_t row = 0; row < origins_.rows.size(); ++row) {
    // Only now is a target of "None" known to be a gap among numbers.
    if (std::ranges::any_of(targets, [&](auto& y) { return std::isnan(y.values[row]); })) continue;
    for (const TypedColumn& x : features) {
      if (x.used) data.inputs.values.push_back(x.values[row]);
    }
    for (const TypedColumn& y : targets) data.targets.values.push_back(y.values[row]);
    if (!weights_.empty()) data.targets.weights.push_back(weights_[row]);
    if (!groups_.empty()) data.metadata.groups.push_back(groups_[row]);
    origins.rows.push_back(origins_.rows[row]);
    for (size_t k = 0; k < keys_.size(); ++k) report.keys[k].values.push_back(keys_[k].values[row]);
  }
  return data;
}

}  // namespace farpoint
