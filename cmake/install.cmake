# `cmake --install`, and the Debian package made from it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(data_folder ${CMAKE_INSTALL_DATADIR})
set(header_folder ${CMAKE_INSTALL_INCLUDEDIR}/farpoint)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/farpoint)

install(TARGETS farpoint)
install(DIRECTORY proto deploy/prometheus deploy/grafana DESTINATION ${data_folder}/farpoint
        PATTERN CMakeLists.txt EXCLUDE)
install(FILES deploy/completions/farpoint.bash
        DESTINATION ${data_folder}/bash-completion/completions RENAME farpoint)
install(FILES deploy/completions/_farpoint DESTINATION ${data_folder}/zsh/vendor-completions)
install(FILES deploy/completions/farpoint.fish DESTINATION ${data_folder}/fish/vendor_completions.d)

# Our terms, and those of what is compiled into the program.
file(GLOB terms /usr/share/doc/libjs-chart.js/copyright /usr/share/doc/libcli11-dev/copyright
     /usr/share/doc/libboost1.8?-dev/copyright
     /usr/share/doc/libeigen3-dev/copyright /usr/share/doc/nlohmann-json3-dev/copyright)
execute_process(COMMAND ${CMAKE_COMMAND} -E cat NOTICE LICENSE ${terms}
                WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_FILE ${PROJECT_BINARY_DIR}/copyright)
install(FILES ${PROJECT_BINARY_DIR}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})

# Installs `library`, and those of ours that it links, in the export set `set`.
function(farpoint_install_library library set)
  get_target_property(target ${library} ALIASED_TARGET)
  get_target_property(installed ${target} FARPOINT_INSTALLED)
  if(installed)
    return()
  endif()
  set_target_properties(${target} PROPERTIES FARPOINT_INSTALLED TRUE)
  target_compile_features(${target} INTERFACE cxx_std_20)
  install(TARGETS ${target} EXPORT ${set} INCLUDES DESTINATION ${header_folder})
  get_target_property(links ${target} LINK_LIBRARIES)
  list(FILTER links INCLUDE REGEX "^farpoint::")
  foreach(link ${links})
    farpoint_install_library(${link} ${set})
  endforeach()
endfunction()

# Two sets, so that only the client needs gRPC.
foreach(set predict client)
  farpoint_install_library(farpoint::${set} ${set})
  install(EXPORT ${set} NAMESPACE farpoint:: DESTINATION ${config_folder})
endforeach()

# The public headers, and those of the messages that they name.
install(DIRECTORY include/farpoint DESTINATION ${header_folder})
install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/farpoint DESTINATION ${header_folder}
        FILES_MATCHING PATTERN *.pb.h PATTERN *.grpc.pb.h EXCLUDE PATTERN checkpoint.* EXCLUDE)

write_basic_package_version_file(farpoint-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/farpoint-config.cmake ${PROJECT_BINARY_DIR}/farpoint-config-version.cmake
        DESTINATION ${config_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The farpoint project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "deep Gaussian processes that say when not to trust them")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Trains and serves models that give each row a prediction, its variance and a
calibrated out-of-distribution flag. The recommended packages are needed only to
build C++ programs with its libraries.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What farpoint::predict links, and what farpoint::client adds.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "libabsl-dev, libhwy-dev, libprotobuf-dev, libutf8proc-dev, zlib1g-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgrpc++-dev, protobuf-compiler-grpc")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
