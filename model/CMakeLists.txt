farpoint_library(base base PUBLIC absl::status absl::statusor absl::strings absl::str_format
                 Threads::Threads)
farpoint_library(simd simd PUBLIC hwy::hwy)
# Highway includes each file again for every target.
set_target_properties(farpoint_simd PROPERTIES UNITY_BUILD OFF)
# SSSE3 would add a third 128-bit copy of every kernel. SVE's vectors cannot stand in an array.
target_compile_definitions(farpoint_simd PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
farpoint_library(gp gp PUBLIC farpoint::base farpoint::model_proto farpoint::simd
                 $<BUILD_INTERFACE:Eigen3::Eigen>)
farpoint_library(table table PUBLIC farpoint::base farpoint::schema_proto absl::flat_hash_map
                 absl::time PRIVATE utf8proc)
add_subdirectory(io)
farpoint_library(features features PUBLIC farpoint::gp farpoint::table)
farpoint_library(drift drift PUBLIC farpoint::model_proto farpoint::table)
farpoint_library(store store PUBLIC farpoint::base farpoint::model_proto
                 PRIVATE farpoint::drift farpoint::features z)
farpoint_library(stages stages PUBLIC farpoint::gp farpoint::store)
farpoint_library(flag flag PUBLIC farpoint::features farpoint::store)
farpoint_library(likelihood likelihood PUBLIC farpoint::features farpoint::stages)
farpoint_library(memory memory PUBLIC farpoint::likelihood)
farpoint_library(outputs outputs PUBLIC farpoint::base farpoint::schema_proto
                 PRIVATE farpoint::likelihood)
farpoint_library(predict predict PUBLIC farpoint::base farpoint::store
                 PRIVATE farpoint::flag farpoint::likelihood farpoint::memory farpoint::outputs)
farpoint_library(evaluate evaluate PUBLIC farpoint::io farpoint::likelihood farpoint::predict
                 nlohmann_json::nlohmann_json)
add_subdirectory(report)
farpoint_library(train train PUBLIC farpoint::checkpoint_proto farpoint::drift farpoint::evaluate
                 farpoint::flag farpoint::memory farpoint::outputs farpoint::predict
                 farpoint::stages)
farpoint_library(learn learn PUBLIC farpoint::train)
farpoint_library(jobs jobs PUBLIC farpoint::learn farpoint::report)

if(FARPOINT_PARQUET)
  find_package(Parquet REQUIRED)
  farpoint_parquet(parquet Parquet::parquet_shared)
endif()
