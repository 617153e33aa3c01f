#include "server/core/memory.h"

#include <malloc.h>

#include <algorithm>

namespace farpoint::server {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
constexpr size_t kOneRowRequestBytes = size_t{32} << 10;

}  // namespace

absl::Status MemoryBudget::Share::Hold(size_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  const size_t limit = budget_.bytes_.limit(), total = share_.amount() + bytes;
  const size_t spare = budget_.SpareBeside(total);
  if (total + spare > limit) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the request would take at least ", (total + kMiB - 1) / kMiB,
                     " MiB of memory, and --max-memory leaves ", (limit - spare) / kMiB,
                     " MiB for one; send smaller batches"));
  }
  if (share_.Take(bytes, spare)) return absl::OkStatus();
  budget_.shortage_ = true;
  return Busy(limit / kMiB, " MiB of memory for requests");
}

void MemoryBudget::Share::KeepAtMost(size_t bytes) {
  // glibc keeps small freed blocks in this thread's arena, which the next request may not use.
  if (share_.amount() > bytes + 32 * kMiB) malloc_trim(0);
  share_.KeepAtMost(bytes);
}

bool MemoryBudget::exhausted() const {
  return bytes_.free() < kOneRowRequestBytes + SpareBeside(kOneRowRequestBytes);
}

// What a share must leave free: 32 times its size, up to an eighth of the budget.
size_t MemoryBudget::SpareBeside(size_t share) const {
  return std::min(32 * share, bytes_.limit() / 8);
}

void TuneAllocator() {
  // Left alone, glibc keeps up to 64 MiB free in each of eight arenas for every core.
  mallopt(M_ARENA_MAX, 8);
  mallopt(M_MMAP_THRESHOLD, 2 * kMiB);
  mallopt(M_TRIM_THRESHOLD, 8 * kMiB);
}

}  // namespace farpoint::server
