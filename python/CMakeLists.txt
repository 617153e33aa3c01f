find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED GLOBAL)

# The folder farpoint/ here is the whole package: the module, beside links to the Python files.
set(package ${CMAKE_CURRENT_BINARY_DIR}/farpoint)
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/client/python/farpoint/*)
list(FILTER files EXCLUDE REGEX "__pycache__$")
foreach(file ${files})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

farpoint_python_module(_native ${Python_SOABI} ${Python_INCLUDE_DIRS})
