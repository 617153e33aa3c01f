#include "jobs/filter.h"

#include <memory>

#include "absl/strings/str_format.h"
#include "cli/answerer.h"
#include "cli/common_flags.h"
#include "cli/connection_flags.h"
#include "cli/out_file.h"

namespace farpoint::cli {
namespace {

struct FilterFlags : FilterRequest {
  std::string model;
  std::optional<double> fail_on_ood;
  int threads = 1;
  ClientOptions client;
};

absl::StatusOr<Exit> RunFilter(const FilterFlags& flags) {
  if (const absl::Status usage = flags.Validate(); !usage.ok())
    return WrongUsage(std::string{usage.message()});
  Destination passed, rejected;
  std::vector<std::string> inputs = flags.data;
  inputs.push_back(flags.model);
  FARPOINT_RETURN_IF_ERROR(OpenOut(flags.out, inputs, passed));
  FARPOINT_RETURN_IF_ERROR(OpenOut(flags.rejected, inputs, rejected));
  ThreadPool pool(flags.threads);
  FARPOINT_ASSIGN_OR_RETURN(const Answerer model, OpenAnswerer(flags.model, flags.client, pool));
  FARPOINT_ASSIGN_OR_RETURN(const Filtered counts, Filter(model, flags, passed, rejected, Say));

  const size_t aside = counts.flagged + counts.bad;
  Say(absl::StrFormat("read %s: passed %d, rejected %d (%d flagged, %d bad)%s",
                      Count(counts.rows(), "row"), counts.passed, aside, counts.flagged, counts.bad,
                      counts.bad > 0 ? "; see " + counts.first_error : ""));
  if (counts.bad == counts.rows()) return Exit::kFailed;
  const double share = static_cast<double>(aside) / counts.rows();
  if (!flags.fail_on_ood || share <= *flags.fail_on_ood) return Exit::kDone;
  Say(absl::StrFormat("rejected %.3g%%, more than --fail-on-ood %g allows", 100 * share,
                      *flags.fail_on_ood));
  return Exit::kTripped;
}

}  // namespace

Command DeclareFilter(CLI::App& app) {
  const auto flags = std::make_shared<FilterFlags>();
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->type_name(type);
  };
  add("MODEL", flags->model, "", "A model file")->required();
  DeclareDataArgument(app, flags->data, "CSV, JSON Lines or Parquet; - is standard input");
  add("--out", flags->out, "FILE", "Write the ordinary rows here, not to standard output");
  add("--rejected", flags->rejected, "FILE",
      "Write the others, with their reasons, to this .csv, .jsonl or .parquet file");
  add("--fail-on-ood", flags->fail_on_ood, "FRACTION",
      "Exit with status 3 if more than this share of rows is rejected")
      ->check(Fraction(true));
  DeclareAllowMissingFlag(app, flags->options.allow_missing);
  DeclareConnectionFlags(app, flags->client);

  app.option_defaults()->group("More options");
  add("--false-alarm-rate", flags->options.false_alarm_rate, "X",
      "The share of ordinary rows to reject (default: the model's)")
      ->check(Fraction());
  DeclareDecimalFlag(app, flags->read.decimal);
  DeclareDateOrderFlag(app, flags->read.date_order);
  DeclareThreadsFlag(app, flags->threads);
  return [flags] { return RunFilter(*flags); };
}

}  // namespace farpoint::cli
