find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# The folder farpoint/ here is the whole package: the module, beside links to the Python files.
set(package ${CMAKE_CURRENT_BINARY_DIR}/farpoint)
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/client/python/farpoint/*)
list(FILTER files EXCLUDE REGEX "__pycache__$")
foreach(file ${files})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

pybind11_add_module(_native NO_EXTRAS)
farpoint_sources(_native .)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(_native PRIVATE farpoint::jobs)
# It links neither gRPC nor Arrow, and shows other packages none of our libraries' symbols.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
