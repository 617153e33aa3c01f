#include "cli/help.h"

#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"

namespace farpoint::cli {
namespace {

class PlainHelp : public CLI::Formatter {
 public:
  explicit PlainHelp(std::string examples) : examples_(std::move(examples)) { column_width(34); }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string text = absl::StrCat("Example:\n", examples_, "\n", make_description(app),
                                    make_usage(app, name), make_positionals(app));
    for (const std::string& group : app->get_groups()) {
      if (group != kEveryday && mode != CLI::AppFormatMode::All) continue;
      const auto flags = app->get_options([&](const CLI::Option* option) {
        return option->nonpositional() && option->get_group() == group;
      });
      text += make_group(group, false, flags);
    }
    text += make_subcommands(app, CLI::AppFormatMode::Normal);
    if (const std::string footer = make_footer(app); !footer.empty()) text += "\n" + footer;
    if (mode != CLI::AppFormatMode::All) return text;
    for (const CLI::App* command : app->get_subcommands({})) {
      text += "\n" + command->help(name, mode);
    }
    return text;
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string type = option->get_type_size() == 0 ? "" : option->get_type_name();
    return type.empty() ? "" : " " + type;
  }

 private:
  std::string examples_;
};

}  // namespace

void UsePlainHelp(CLI::App& app, std::string examples) {
  app.set_help_flag("-h,--help", "Show the everyday options");
  app.set_help_all_flag("--help-all", "Show every option");
  app.formatter(std::make_shared<PlainHelp>(std::move(examples)));
}

}  // namespace farpoint::cli
