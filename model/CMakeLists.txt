farpoint_library(base base PUBLIC absl::status absl::statusor absl::strings absl::str_format
                 Threads::Threads)
add_subdirectory(data)
farpoint_library(simd simd PUBLIC hwy::hwy)
# SSSE3 would add a third 128-bit copy of every kernel.
target_compile_definitions(farpoint_simd PRIVATE HWY_DISABLED_TARGETS=HWY_SSSE3)
farpoint_library(gp gp PUBLIC farpoint::base farpoint::simd $<BUILD_INTERFACE:Eigen3::Eigen>)
farpoint_library(store store PUBLIC farpoint::base farpoint::model_proto PRIVATE z)
farpoint_library(stages stages PUBLIC farpoint::gp farpoint::store)
farpoint_library(predict predict PUBLIC farpoint::base farpoint::store PRIVATE farpoint::stages)
add_subdirectory(evaluate)
farpoint_library(train train PUBLIC farpoint::checkpoint_proto
                 farpoint::evaluate farpoint::predict farpoint::stages)
