// Addresses of the form HOST:PORT, where an IPv6 HOST is in brackets.
#pragma once

#include <string>

namespace farpoint {

std::string HostOf(const std::string& address);

bool IsLoopback(const std::string& address);

}  // namespace farpoint
