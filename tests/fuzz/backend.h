#pragma once

#include <array>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>

#include "server/core/call.h"
#include "tests/support/models.h"

namespace farpoint::server {

// A server's core without its ports, serving a model of `data` as "m".
class FuzzedBackend {
 public:
  explicit FuzzedBackend(const Dataset& data) : repository_(Serve(data)) {}

  const Backend& operator*() const { return backend_; }

 private:
  static std::unique_ptr<Repository> Serve(const Dataset& data) {
    std::string folder = std::filesystem::temp_directory_path() / "farpoint-XXXXXX";
    if (!mkdtemp(folder.data()) ||
        !SaveModel(testing::TinyModel(data), folder + "/m.farpoint").ok()) {
      std::abort();
    }
    auto repository = Repository::Open(folder, kMaxModelBytes).value();
    std::filesystem::remove_all(folder);
    return repository;
  }

  const ServerOptions options_{.limits = {.message_bytes = size_t{1} << 16, .rows = 64}};
  const std::unique_ptr<Repository> repository_;
  const std::unique_ptr<Secrets> secrets_ = Secrets::Open(options_).value();
  Engine engine_{options_.limits, 1, StartObservers(options_).value()};
  MemoryBudget memory_{size_t{16} << 20};
  Connections connections_{1};
  const RequestMetrics unknown_model_{"", ""};
  const Backend backend_{options_, *repository_, *secrets_,      engine_,
                         memory_,  connections_, unknown_model_, [] { return true; }};
};

// A regressor, and a classifier with a category.
inline std::array<const Backend*, 2> FuzzedBackends() {
  static const FuzzedBackend regressor(testing::RegressionData(200));
  static const FuzzedBackend classifier(testing::ClassificationData(200));
  return {&*regressor, &*classifier};
}

}  // namespace farpoint::server
