#include "cli/common_flags.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "farpoint/thread_pool.h"
#include "model/outputs/decisions.h"

namespace farpoint::cli {

CLI::Validator Fraction(bool with_ends) {
  return {[with_ends](const std::string& text) {
            double value = 0;
            const bool good = absl::SimpleAtod(text, &value) &&
                              (with_ends ? value >= 0 && value <= 1 : value > 0 && value < 1);
            return good ? "" : Quote(text) + " is not a fraction between 0 and 1, such as 0.05";
          },
          ""};
}

void DeclareDecimalFlag(CLI::App& app, std::optional<DecimalMark>& decimal) {
  app.add_option_function<std::string>(
         "--decimal",
         [&decimal](const std::string& mark) {
           decimal = mark == "comma" ? DecimalMark::kComma : DecimalMark::kPoint;
         },
         "The decimal mark, for a table whose numbers do not show it")
      ->check(CLI::IsMember({"point", "comma"}).description(""))
      ->type_name("point|comma")
      ->group("More options");
}

void DeclareDateOrderFlag(CLI::App& app, v1::DateOrder& order) {
  app.add_option_function<std::string>(
         "--date-order",
         [&order](const std::string& letters) {
           order = letters == "dmy"   ? v1::DATE_ORDER_DAY_FIRST
                   : letters == "mdy" ? v1::DATE_ORDER_MONTH_FIRST
                                      : v1::DATE_ORDER_YEAR_FIRST;
         },
         "The order of day, month and year, for a table whose dates do not show it")
      ->check(CLI::IsMember({"dmy", "mdy", "ymd"}).description(""))
      ->type_name("dmy|mdy|ymd")
      ->group("More options");
}

void DeclareLabelFlags(CLI::App& app, ReadOptions& read) {
  app.add_option("--labels", read.labels,
                 "The targets: a table with --on, or else a .npy or IDX file")
      ->type_name("FILE");
  app.add_option("--on", read.on, "The column, such as an ID, that joins --labels to the rows")
      ->needs("--labels")
      ->type_name("COLUMN");
}

void DeclareTrustLabelsFlag(CLI::App& app, bool& trust) {
  app.add_flag("--trust-labels", trust, "Take the labels as they are, however absurd they seem")
      ->group("More options");
}

void DeclareAllowMissingFlag(CLI::App& app, bool& allow) {
  app.add_flag("--allow-missing", allow, "Impute a gap even in a column that had none in training");
}

void DeclareCostFlags(CLI::App& app, PredictOptions& options) {
  const auto set = [&options](const std::vector<std::string>& texts) {
    const auto costs = ParseCosts(absl::StrJoin(texts, ","));
    if (!costs.ok()) throw CLI::ValidationError(std::string{costs.status().message()});
    options.costs = *costs;
  };
  app.add_option_function<std::vector<std::string>>(
         "--costs", set, "What it costs to miss a row of a class; others cost 1")
      ->allow_extra_args(false)
      ->type_name("CLASS=X,...");
  app.add_option("--review-cost", options.review_cost, "What a person's look at a row costs")
      ->type_name("X");
}

void DeclareDataArgument(CLI::App& app, Paths& data, const std::string& about) {
  app.add_option("DATA", static_cast<std::vector<std::string>&>(data), about)
      ->required()
      ->type_name("");
}

void DeclareThreadsFlag(CLI::App& app, int& threads) {
  threads = AvailableCores();
  app.add_option("--threads", threads, "Threads to use (default: one for each core)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N")
      ->group("More options");
}

}  // namespace farpoint::cli
