#include "jobs/drift_parts.h"

#include <fstream>
#include <iostream>
#include <set>

#include "absl/strings/str_join.h"
#include "base/option_name.h"
#include "google/protobuf/util/json_util.h"

namespace farpoint {
namespace {

std::string MadeBy(const Predictor& predictor, const DriftRequest& request) {
  const std::set ignored(request.ignore.begin(), request.ignore.end());
  return absl::StrCat("model ", predictor.summary().checksum(), " by=", request.by,
                      " ignore=", absl::StrJoin(ignored, ","));
}

absl::Status MergeLine(const std::string& line, const std::string& made_by, DriftCheck& check) {
  v1::BatchSummary part;
  if (!google::protobuf::util::JsonStringToMessage(line, &part).ok())
    return Invalid("this is no summary; write those with ", OptionName("summarise"));
  if (part.made_by() != made_by) {
    return Invalid("the summary is of ", Quote(part.made_by(), 200), ", not ", Quote(made_by, 200),
                   "; give every part the same model, ", OptionName("by"), " and ",
                   OptionName("ignore"));
  }
  return check.Merge(part);
}

}  // namespace

absl::Status WriteSummaries(const Predictor& predictor, const DriftRequest& request,
                            const DriftCheck& check, std::ostream& out) {
  for (const auto& [key, tally] : check.groups()) {
    v1::BatchSummary summary = tally.Summary();
    summary.set_made_by(MadeBy(predictor, request));
    summary.set_group(key.name);
    summary.set_place(key.place);
    std::string line;
    if (!google::protobuf::util::MessageToJsonString(summary, &line).ok())
      return absl::InternalError("the summary cannot be written as JSON");
    out << line << '\n';
  }
  return absl::OkStatus();
}

absl::Status MergeSummaries(const Predictor& predictor, const DriftRequest& request,
                            DriftCheck& check) {
  const std::string made_by = MadeBy(predictor, request);
  for (const std::string& path : request.data) {
    std::ifstream file;
    if (path != "-") file.open(path);
    std::istream& in = path == "-" ? std::cin : file;
    size_t number = 0;
    for (std::string line; std::getline(in, line);) {
      const std::string place = absl::StrCat(path, ": line ", ++number);
      if (!line.empty()) FARPOINT_RETURN_IF_ERROR(At(place, MergeLine(line, made_by, check)));
    }
    if (!in.eof()) return Invalid("cannot read ", path);
  }
  return check.groups().empty() ? Invalid("the summaries hold no rows") : absl::OkStatus();
}

}  // namespace farpoint
