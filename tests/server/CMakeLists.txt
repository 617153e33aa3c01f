farpoint_test(server . farpoint::server farpoint::client farpoint::store farpoint::test_support
              farpoint::test_http nlohmann_json::nlohmann_json spdlog::spdlog)
