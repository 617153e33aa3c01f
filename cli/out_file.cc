#include "cli/out_file.h"

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <forward_list>

#include "base/files.h"
#include "farpoint/model_file.h"
#include "model/store/validate.h"

namespace farpoint::cli {

absl::Status OpenOut(const std::string& out, const std::vector<std::string>& inputs,
                     Destination& destination) {
  if (out.empty() || out == "-") return absl::OkStatus();
  FARPOINT_RETURN_IF_ERROR(CheckWritable(out, inputs));
  FARPOINT_RETURN_IF_ERROR(destination.Open(out, Access(inputs)));
  static auto& partials = *new std::forward_list<std::string>;
  partials.push_front(destination.partial());
  for (const int signal : {SIGINT, SIGTERM}) {
    if (std::signal(signal, SIG_IGN) == SIG_IGN) continue;  // As in a shell's background job.
    std::signal(signal, [](int caught) {
      for (const std::string& partial : partials) unlink(partial.c_str());
      std::signal(caught, SIG_DFL);
      std::raise(caught);
    });
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> WriteModel(const v1::Model& model, const std::string& out,
                                       const std::string& older, std::vector<std::string> inputs) {
  FARPOINT_RETURN_IF_ERROR(ValidateModel(model));
  std::error_code absent;
  const std::string previous =
      std::filesystem::equivalent(older, out, absent) ? out + ".previous" : "";
  inputs.push_back(older);
  FARPOINT_RETURN_IF_ERROR(
      WriteFileAtomically(out, SerializeModel(model), Access(inputs), previous));
  return previous.empty() ? "" : "; the older model is now " + previous;
}

}  // namespace farpoint::cli
