#include "server/net/connections.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace farpoint::server {
namespace {

ino_t InodeOf(int socket) {
  struct stat file;
  return fstat(socket, &file) == 0 && S_ISSOCK(file.st_mode) ? file.st_ino : 0;
}

}  // namespace

bool Connections::Connection::Is(int descriptor) const { return InodeOf(descriptor) == inode; }

template <typename Action>
void Connections::Connection::With(const Action& action) const {
  const int copy = fcntl(socket, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return;
  if (Is(copy)) action(copy);
  close(copy);
}

bool Connections::Admit(int socket, const std::string& peer) {
  const std::lock_guard lock(mutex_);
  if (Full()) {
    const auto oldest = OldestUnauthenticated();
    if (oldest == by_peer_.end()) return false;
    // The transport sees end of file, and closes the socket. SO_LINGER makes that a TCP reset, or a
    // peer that is sending would wait minutes for its window to open.
    oldest->second.With([](int copy) {
      const linger reset{.l_onoff = 1, .l_linger = 0};
      setsockopt(copy, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
      shutdown(copy, SHUT_RDWR);
    });
    by_peer_.erase(oldest);
  }
  by_peer_.emplace(peer, Connection{socket, InodeOf(socket), arrivals_++});
  return true;
}

bool Connections::HasRoom() {
  const std::lock_guard lock(mutex_);
  return !Full() || OldestUnauthenticated() != by_peer_.end();
}

void Connections::MarkAuthenticated(const std::string& peer) {
  const std::lock_guard lock(mutex_);
  for (auto [at, end] = by_peer_.equal_range(peer); at != end; ++at)
    at->second.authenticated = true;
}

uint64_t Connections::BytesReceived(const std::string& peer) {
  const std::lock_guard lock(mutex_);
  uint64_t bytes = 0;
  for (auto [at, end] = by_peer_.equal_range(peer); at != end; ++at) {
    at->second.With([&bytes](int copy) {
      tcp_info info{};
      socklen_t size = sizeof info;
      getsockopt(copy, IPPROTO_TCP, TCP_INFO, &info, &size);
      bytes += info.tcpi_bytes_received;
    });
  }
  return bytes;
}

bool Connections::Full() {
  if (by_peer_.size() < limit_) return false;
  std::erase_if(by_peer_, [](const auto& entry) { return !entry.second.Is(entry.second.socket); });
  return by_peer_.size() >= limit_;
}

Connections::Table::iterator Connections::OldestUnauthenticated() {
  const auto first = std::ranges::min_element(by_peer_, {}, [](const auto& entry) {
    return std::pair(entry.second.authenticated, entry.second.arrival);
  });
  return first == by_peer_.end() || first->second.authenticated ? by_peer_.end() : first;
}

size_t RaiseFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlimit raised{files.rlim_max, files.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? files.rlim_max : files.rlim_cur;
}

}  // namespace farpoint::server
