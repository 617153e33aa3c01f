farpoint_library(table table PUBLIC farpoint::base farpoint::schema_proto absl::flat_hash_map
                 absl::time PRIVATE utf8proc)

# conda-forge lacks libcsv and stb, so its compilers get the system's, and no other headers.
set(borrowed ${CMAKE_CURRENT_BINARY_DIR}/borrowed)
find_file(FARPOINT_CSV_HEADER csv.h PATHS /usr/include REQUIRED)
find_file(FARPOINT_STB_HEADER stb_image_resize.h PATHS /usr/include PATH_SUFFIXES stb REQUIRED)
find_library(FARPOINT_CSV_LIBRARY csv REQUIRED
             PATHS /usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu /usr/lib64 /usr/lib)
file(MAKE_DIRECTORY ${borrowed}/stb)
file(CREATE_LINK ${FARPOINT_CSV_HEADER} ${borrowed}/csv.h SYMBOLIC)
file(CREATE_LINK ${FARPOINT_STB_HEADER} ${borrowed}/stb/stb_image_resize.h SYMBOLIC)

# As a flag, libcsv does not put the system's folder on the run path.
farpoint_library(io "infer;read;write;formats/*"
  PUBLIC farpoint::table
  PRIVATE -Wl,${FARPOINT_CSV_LIBRARY} exif jpeg png z
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# The full table of powers, which the shared library lacks, saves 6 ns a number.
target_compile_definitions(farpoint_io PRIVATE FMT_HEADER_ONLY FMT_USE_FULL_CACHE_DRAGONBOX)
target_include_directories(farpoint_io SYSTEM PUBLIC $<BUILD_INTERFACE:${borrowed}>)

if(FARPOINT_PARQUET)
  find_package(Parquet REQUIRED)
  farpoint_parquet(parquet Parquet::parquet_shared)
endif()
