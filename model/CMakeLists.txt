farpoint_library(simd simd PUBLIC hwy::hwy)
# Highway includes each file again for every target.
set_target_properties(farpoint_simd PROPERTIES UNITY_BUILD OFF)
# SSSE3 would add a third 128-bit copy of every kernel. SVE's vectors cannot stand in an array.
target_compile_definitions(farpoint_simd PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
farpoint_library(gp gp PUBLIC farpoint::base farpoint::model_proto farpoint::simd
                 $<BUILD_INTERFACE:Eigen3::Eigen>)
farpoint_library(features features PUBLIC farpoint::gp farpoint::table)
farpoint_library(drift drift PUBLIC farpoint::model_proto farpoint::table)
farpoint_library(store store PUBLIC farpoint::base farpoint::checkpoint_proto
                 PRIVATE farpoint::drift farpoint::features z)
farpoint_library(stages stages PUBLIC farpoint::gp farpoint::store)
farpoint_library(calibration calibration PUBLIC farpoint::drift farpoint::likelihood)
farpoint_library(flag flag PUBLIC farpoint::calibration farpoint::features farpoint::store)
farpoint_library(likelihood likelihood PUBLIC farpoint::features farpoint::stages)
farpoint_library(memory memory PUBLIC farpoint::likelihood)
farpoint_library(outputs outputs PUBLIC farpoint::model_proto farpoint::table)
farpoint_library(explain explain PUBLIC farpoint::likelihood)
farpoint_library(predict predict PUBLIC farpoint::base farpoint::store
                 PRIVATE farpoint::explain farpoint::flag farpoint::memory farpoint::outputs)

# At -O2, GCC leaves the loops over a matrix's entries unvectorised.
foreach(library simd gp)
  target_compile_options(farpoint_${library} PRIVATE $<$<CONFIG:Release>:-O3>)
endforeach()
