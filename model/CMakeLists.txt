farpoint_library(base base PUBLIC absl::status absl::statusor absl::strings absl::str_format
                 Threads::Threads)
add_subdirectory(data)
add_subdirectory(evaluate)
