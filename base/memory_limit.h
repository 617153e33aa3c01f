#pragma once

namespace farpoint {

// The least of the machine's memory, the process's limits and the container's.
double AllowedBytes();

}  // namespace farpoint
