#include "cli/progress_bar.h"

#include <unistd.h>

#include <cmath>
#include <iostream>
#include <utility>

#include "absl/strings/str_format.h"
#include "cli/command.h"

namespace farpoint::cli {

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)), terminal_(isatty(STDERR_FILENO) == 1) {}

void ProgressBar::Show(const Progress& progress) {
  constexpr int64_t kWidth = 20;
  const Clock::time_point now = Clock::now();
  if (first_step_ < 0 || progress.step <= first_step_) {  // A series has a second run.
    first_step_ = progress.step;
    began_ = shown_ = now;
  }
  if (now - shown_ < std::chrono::milliseconds(terminal_ ? 100 : 5000)) return;
  shown_ = now;
  const double pace = std::chrono::duration<double>(now - began_).count() /
                      static_cast<double>(progress.step - first_step_);
  const int64_t filled = kWidth * progress.step / progress.steps;
  const std::string line =
      absl::StrFormat("%s [%s%s] %d/%d, %s left", label_, std::string(filled, '#'),
                      std::string(kWidth - filled, '-'), progress.step, progress.steps,
                      Duration(pace * (progress.steps - progress.step)));
  std::cerr << (terminal_ ? "\r" + line + "\x1b[K" : line + "\n");
  drawn_ = terminal_;
}

Callbacks ProgressBar::Follow() {
  return {.note =
              [this](const std::string& note) {
                Clear();
                Say(note);
              },
          .progress =
              [this](const Progress& progress) {
                Show(progress);
                return true;
              }};
}

void ProgressBar::Clear() {
  if (std::exchange(drawn_, false)) std::cerr << "\r\x1b[K";
}

std::string Duration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (seconds < 9.95) return absl::StrFormat("%.1f s", seconds);
  if (whole < 60) return absl::StrFormat("%d s", whole);
  return absl::StrFormat("%d min %d s", whole / 60, whole % 60);
}

}  // namespace farpoint::cli
