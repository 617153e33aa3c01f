#pragma once

#include <CLI/CLI.hpp>

#include "farpoint/client.h"

namespace farpoint::cli {

// Declares --server and the flags that go with it. `options.server` stays empty without it.
void DeclareConnectionFlags(CLI::App& command, ClientOptions& options);

}  // namespace farpoint::cli
