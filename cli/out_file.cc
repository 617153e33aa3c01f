#include "cli/out_file.h"

#include <unistd.h>

#include <csignal>

#include "base/files.h"

namespace farpoint::cli {

absl::Status OpenOut(const std::string& out, const std::vector<std::string>& inputs,
                     Destination& destination) {
  if (out.empty() || out == "-") return absl::OkStatus();
  FARPOINT_RETURN_IF_ERROR(CheckWritable(out, inputs));
  FARPOINT_RETURN_IF_ERROR(destination.Open(out));
  static std::string& partial = *new std::string;
  partial = destination.partial();
  for (const int signal : {SIGINT, SIGTERM}) {
    if (std::signal(signal, SIG_IGN) == SIG_IGN) continue;  // As in a shell's background job.
    std::signal(signal, [](int caught) {
      unlink(partial.c_str());
      std::signal(caught, SIG_DFL);
      std::raise(caught);
    });
  }
  return absl::OkStatus();
}

}  // namespace farpoint::cli
