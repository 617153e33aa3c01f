#include "cli/training_flags.h"

#include "absl/strings/str_join.h"
#include "base/option_name.h"
#include "cli/common_flags.h"
#include "cli/help.h"
#include "farpoint/thread_pool.h"
#include "model/store/enum_names.h"

namespace farpoint::cli {
namespace {

template <typename T>
CLI::Option* DeclareOption(CLI::App& app, const OptionInfo& info, T& field) {
  using Value = OptionValue<T>;
  const std::string flag = OptionName(info.name);
  if constexpr (std::is_same_v<T, bool>) {
    return app.add_flag(flag, field, info.help);
  } else if constexpr (std::is_enum_v<Value>) {
    const auto set = [&field](const std::string& name) { field = EnumNamed<Value>(name); };
    return app.add_option_function<std::string>(flag, set, info.help)
        ->check(CLI::IsMember(EnumNames<Value>()).description(""))
        ->type_name(absl::StrJoin(EnumNames<Value>(), "|"));
  } else {
    CLI::Option* option = app.add_option(flag, field, info.help)->type_name(info.value);
    return std::is_same_v<T, std::vector<std::string>>
               ? option->delimiter(',')->allow_extra_args(false)
               : option;
  }
}

}  // namespace

void DeclareTrainingFlags(CLI::App& app, TrainRequest& request) {
  TrainOptions& options = request.options;
  options.threads = AvailableCores();
  DeclareDataArgument(app, request.data,
                      "CSV, JSON Lines, Parquet or .npy tables, an IDX file, or folders of images");
  ForEachOption(options, [&](const OptionInfo& info, auto& field) {
    DeclareOption(app, info, field)->group(info.group);
  });
  for (const char* flag : {"--features", "--categorical", "--weight", "--exposure", "--embedding",
                           "--false-alarm-rate", "--time", "--group"}) {
    app.get_option(flag)->group(kEveryday);
  }
  app.add_option("--labels", options.columns.labels,
                 "The targets of a .npy file's rows, or of an IDX file's images")
      ->type_name("FILE")
      ->group("Columns");
  DeclareDecimalFlag(app, options.columns.decimal);
  DeclareDateOrderFlag(app, options.columns.date_order);
}

}  // namespace farpoint::cli
