#include <algorithm>
#include <cmath>
#include <utility>

#include "model/io/column_profile.h"
#include "model/io/dataset_reader.h"
#include "model/table/column_index.h"

namespace farpoint {
namespace {

bool Has(const std::vector<size_t>& columns, size_t column) {
  return std::ranges::count(columns, column) > 0;
}

// The columns that ColumnOptions names, by position.
struct Roles {
  std::vector<size_t> targets, features, ignore, categorical, allow_missing, group;
};

absl::StatusOr<Roles> AssignRoles(const TableReader& table, const ColumnOptions& options,
                                  std::vector<std::string>& notes) {
  const std::vector<std::string>& names = table.columns();
  const ColumnIndex index(names);
  std::vector<std::string> group;
  if (!options.group.empty()) group.push_back(options.group);
  Roles roles;
  FARPOINT_ASSIGN_OR_RETURN(roles.targets, index.Find(options.targets, table.name()));
  FARPOINT_ASSIGN_OR_RETURN(roles.features, index.Find(options.features, table.name()));
  FARPOINT_ASSIGN_OR_RETURN(roles.ignore, index.Find(options.ignore, table.name()));
  FARPOINT_ASSIGN_OR_RETURN(roles.categorical, index.Find(options.categorical, table.name()));
  FARPOINT_ASSIGN_OR_RETURN(roles.allow_missing, index.Find(options.allow_missing, table.name()));
  FARPOINT_ASSIGN_OR_RETURN(roles.group, index.Find(group, table.name()));

  std::erase_if(roles.features, [&](size_t column) { return Has(roles.ignore, column); });
  std::vector<bool> used(names.size());
  for (const auto* columns : {&roles.targets, &roles.features, &roles.group}) {
    for (const size_t column : *columns) {
      if (used[column]) {
        return Invalid("column ", Quote(names[column]),
                       " is named twice among --target, --features and --group");
      }
      used[column] = true;
    }
  }
  if (!options.features.empty()) return roles;

  std::vector<std::string> feature_names;
  for (size_t column = 0; column < names.size(); ++column) {
    if (used[column] || Has(roles.ignore, column)) continue;
    // The second is how pandas saves a column that it read without a name.
    if (names[column].empty() || names[column].starts_with("Unnamed: ")) {
      notes.push_back(absl::StrCat("left out column ", column + 1, ", which has no name"));
    } else {
      roles.features.push_back(column);
      feature_names.push_back(names[column]);
    }
  }
  FARPOINT_RETURN_IF_ERROR(index.Find(feature_names, table.name()).status());  // No name twice.
  return roles;
}

absl::Status TooManyInputs(const TableReader& table) {
  return Invalid(table.name(), " has more than the limit of ", kMaxEncodedInputs,
                 " inputs, counting each numeric column and each category; choose fewer with "
                 "--features or --ignore");
}

class TrainingTable {
 public:
  TrainingTable(TableReader& table, const ColumnOptions& options, Roles roles,
                const v1::Schema& schema, std::vector<std::string>& notes)
      : table_(table), options_(options), roles_(std::move(roles)), gaps_(schema), notes_(notes) {
    for (const size_t column : roles_.features) {
      const bool codes = Has(roles_.categorical, column);
      features_.emplace_back(table, column, gaps_, codes, false);
      if (!codes) table.ReadAsNumbers(column);
    }
    for (const size_t column : roles_.targets) {
      const bool classes =
          options.task == v1::TASK_CLASSIFICATION || Has(roles_.categorical, column);
      targets_.emplace_back(table, column, gaps_, classes, true);
      if (!classes) table.ReadAsNumbers(column);
    }
  }

  absl::Status Read(Dataset& data) {
    FARPOINT_RETURN_IF_ERROR(AddRecords());
    if (targets_[0].values().empty()) {
      return Invalid(table_.name(), " has no rows", skipped_ > 0 ? " with a target" : "");
    }
    FARPOINT_RETURN_IF_ERROR(SettleTargets(data.schema));
    std::vector<ColumnProfile*> inputs;
    FARPOINT_RETURN_IF_ERROR(SettleFeatures(data.schema, inputs));
    Gather(inputs, data);
    if (data.inputs.size() == 0) return Invalid(table_.name(), " has no rows with a target");
    if (skipped_ > 0) notes_.push_back("skipped " + Count(skipped_, "row") + " without a target");
    if (!table_.late_column().empty()) {
      notes_.push_back(absl::StrCat("left out ", Quote(table_.late_column()),
                                    " and any other key that the first rows lack; to use one, give "
                                    "it in the first row, if only as null"));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status AddRecords() {
    for (Record record;;) {
      FARPOINT_ASSIGN_OR_RETURN(const Step step, table_.Next(true, record));
      if (step == Step::kEnd) break;
      FARPOINT_RETURN_IF_ERROR(Add(record));
    }
    for (const std::string& note : table_.Notes()) notes_.push_back(note);
    return absl::OkStatus();
  }

  absl::Status Add(const Record& record) {
    if (!record.error.empty()) return Invalid(table_.Place(record.line), ": ", record.error);
    if (std::ranges::any_of(targets_, [&](const auto& target) { return target.IsGap(record); })) {
      ++skipped_;
      return absl::OkStatus();
    }
    for (ColumnProfile& target : targets_) FARPOINT_RETURN_IF_ERROR(target.Add(record));
    for (ColumnProfile& feature : features_) {
      FARPOINT_RETURN_IF_ERROR(WithOthersUnfit(feature, feature.Add(record)));
    }
    for (const size_t column : roles_.group) {
      const std::string name(Trim(record.cells[column]));
      if (name.empty()) {
        return Invalid(table_.Place(record.line), ": column ", Quote(table_.columns()[column]),
                       " has no value, but --group needs one in every row");
      }
      groups_.push_back(group_numbers_.try_emplace(name, group_numbers_.size()).first->second);
    }
    return absl::OkStatus();
  }

  // One refusal names every column that would be refused next, to save the user a run for each.
  absl::Status WithOthersUnfit(const ColumnProfile& column, absl::Status status) const {
    if (status.ok()) return status;
    std::vector<std::string> others;
    for (const ColumnProfile& other : features_) {
      if (&other != &column && other.LooksUnfit()) others.push_back(other.name());
    }
    if (others.empty()) return status;
    return Invalid(status.message(), ". You may need to --ignore ", QuoteList(others), " as well");
  }

  absl::Status SettleTargets(v1::Schema& schema) {
    for (ColumnProfile& target : targets_) {
      FARPOINT_RETURN_IF_ERROR(target.Settle(notes_));
      schema.add_targets(target.name());
      if (target.categories().empty()) continue;
      if (options_.task == v1::TASK_REGRESSION || targets_.size() > 1) {
        return Invalid(table_.name(), ": target ", Quote(target.name()), " holds classes such as ",
                       Quote(target.categories().back()),
                       targets_.size() > 1 ? ", and a classifier has only one target"
                                           : ", but --task regression needs numbers");
      }
    }
    ColumnProfile& target = targets_[0];
    const bool two_numbers = !options_.task && targets_.size() == 1 &&
                             target.categories().empty() && target.DistinctNumbers(3) == 2;
    if (two_numbers) FARPOINT_RETURN_IF_ERROR(target.Categorize());
    const std::vector<std::string>& classes = target.categories();
    if (classes.size() == 1) {
      return Invalid(table_.name(), ": target ", Quote(target.name()), " is ", Quote(classes[0]),
                     " in every row; a classifier needs two classes or more");
    }
    schema.set_task(classes.empty() ? v1::TASK_REGRESSION : v1::TASK_CLASSIFICATION);
    schema.mutable_classes()->Add(classes.begin(), classes.end());
    if (options_.task) return absl::OkStatus();

    const std::string names = QuoteList({schema.targets().begin(), schema.targets().end()});
    if (classes.empty()) {
      const bool few = targets_.size() == 1 && target.DistinctNumbers(31) <= 30;
      notes_.push_back(
          absl::StrCat("chose regression for the numbers in ", names,
                       few ? "; if they stand for classes, use --task classification" : ""));
    } else {
      notes_.push_back(absl::StrCat("chose classification for the ", classes.size(), " values of ",
                                    names,
                                    two_numbers ? "; --task regression overrides this" : ""));
    }
    return absl::OkStatus();
  }

  absl::Status SettleFeatures(v1::Schema& schema, std::vector<ColumnProfile*>& inputs) {
    size_t encoded = 0;
    std::vector<std::string> categorical, gappy;
    for (size_t i = 0; i < features_.size(); ++i) {
      ColumnProfile& column = features_[i];
      FARPOINT_RETURN_IF_ERROR(WithOthersUnfit(column, column.Settle(notes_)));
      const size_t gaps = column.gaps();
      if (gaps == column.values().size()) {
        notes_.push_back(
            absl::StrCat("left out column ", Quote(column.name()), ", which is empty"));
        continue;
      }
      v1::Feature& feature = *schema.add_features();
      feature.set_name(column.name());
      feature.mutable_categories()->Add(column.categories().begin(), column.categories().end());
      feature.set_may_be_missing(gaps > 0 || Has(roles_.allow_missing, roles_.features[i]));
      inputs.push_back(&column);
      encoded += std::max<size_t>(1, column.categories().size());
      if (!column.categories().empty()) categorical.push_back(column.name());
      if (gaps > 0) gappy.push_back(column.name());
    }
    if (inputs.empty()) return Invalid(table_.name(), " has no column left to use as an input");
    if (encoded > kMaxEncodedInputs) return TooManyInputs(table_);
    if (!categorical.empty()) notes_.push_back("read as categories: " + QuoteList(categorical));
    if (!gappy.empty()) notes_.push_back("gaps will be imputed in " + QuoteList(gappy));
    return absl::OkStatus();
  }

  void Gather(const std::vector<ColumnProfile*>& inputs, Dataset& data) {
    const size_t rows = targets_[0].values().size();
    data.inputs.width = inputs.size();
    data.inputs.values.reserve(rows * inputs.size());
    data.targets.width = targets_.size();
    for (size_t row = 0; row < rows; ++row) {
      // Only now is a target of "None" known to be a gap among numbers.
      if (std::ranges::any_of(targets_, [&](auto& y) { return std::isnan(y.values()[row]); })) {
        ++skipped_;
        continue;
      }
      for (ColumnProfile* input : inputs) data.inputs.values.push_back(input->values()[row]);
      for (ColumnProfile& target : targets_) data.targets.values.push_back(target.values()[row]);
      if (!groups_.empty()) data.groups.push_back(groups_[row]);
    }
  }

  TableReader& table_;
  const ColumnOptions& options_;
  Roles roles_;
  Gaps gaps_;
  std::vector<std::string>& notes_;
  std::vector<ColumnProfile> features_, targets_;
  absl::flat_hash_map<std::string, size_t> group_numbers_;
  std::vector<size_t> groups_;
  size_t skipped_ = 0;
};

}  // namespace

absl::StatusOr<Dataset> ReadTrainingTable(const std::string& path, const ColumnOptions& options,
                                          std::vector<std::string>& notes) {
  if (options.targets.empty()) return Invalid("name the column to predict with --target");
  FARPOINT_ASSIGN_OR_RETURN(TableReader table,
                            TableReader::Open(path, {{options.targets}, options.decimal}));
  FARPOINT_ASSIGN_OR_RETURN(Roles roles, AssignRoles(table, options, notes));
  if (roles.features.size() > kMaxEncodedInputs) return TooManyInputs(table);
  Dataset data;
  data.schema.mutable_na_values()->Add(options.na_values.begin(), options.na_values.end());
  if (!std::ranges::all_of(options.na_values, IsUtf8)) return Invalid("--na-values is not UTF-8");
  FARPOINT_RETURN_IF_ERROR(
      TrainingTable(table, options, std::move(roles), data.schema, notes).Read(data));
  return data;
}

}  // namespace farpoint
