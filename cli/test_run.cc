#include "cli/test_run.h"

#include "cli/common_flags.h"

namespace farpoint::cli {

void TestFlags::Declare(CLI::App& app, const std::string& about_data) {
  app.add_option("MODEL", model, "A model file")->required()->type_name("");
  DeclareDataArgument(app, data, about_data);
  DeclareLabelFlags(app, read);
  DeclareAllowMissingFlag(app, options.allow_missing);
  DeclareCostFlags(app, options);
  DeclareTrustLabelsFlag(app, trust_labels);
  DeclareDecimalFlag(app, read.decimal);
  DeclareDateOrderFlag(app, read.date_order);
  DeclareThreadsFlag(app, threads);
}

void TestFlags::DeclareRivals(CLI::App& app) {
  app.add_option("--ood", ood, "Unfamiliar rows that the flag should catch; may be repeated")
      ->allow_extra_args(false)
      ->type_name("DATA");
  app.add_option("--against", against, "Compare with this model, on the same rows")
      ->type_name("OLDER_MODEL");
  app.add_option("--by", by, "Judge each value, or each hour, day, week, month or year")
      ->type_name("COLUMN[:PERIOD]");
}

std::vector<std::string> TestFlags::DataFiles() const {
  std::vector<std::string> files = ood;
  files.insert(files.end(), data.begin(), data.end());
  files.insert(files.end(), {read.labels, against});
  return files;
}

absl::StatusOr<TestRequest> TestFlags::Request() const {
  TestRequest request{.data = data,
                      .ood = {ood.begin(), ood.end()},
                      .read = read,
                      .options = options,
                      .by = by,
                      .threads = threads,
                      .trust_labels = trust_labels};
  if (!against.empty()) {
    FARPOINT_ASSIGN_OR_RETURN(request.older, Predictor::Load(against));
    request.older_name = against;
  }
  return request;
}

}  // namespace farpoint::cli
