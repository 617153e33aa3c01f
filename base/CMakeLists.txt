farpoint_library(base . PUBLIC absl::status absl::statusor absl::strings absl::str_format
                 Threads::Threads)
