# Gathers every outside library into the target costate_dependencies.
include(FetchContent)
add_library(costate_dependencies INTERFACE)

set(missing "")

macro(costate_lacks name debian conda)
  string(APPEND missing "\n  ${name}: apt install ${debian} (conda-forge: ${conda})")
endmacro()

macro(costate_require name debian conda header)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES openblas)
  find_library(${name}_LIBRARY NAMES ${ARGN})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    target_include_directories(costate_dependencies SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
    target_link_libraries(costate_dependencies INTERFACE ${${name}_LIBRARY})
  else()
    costate_lacks(${name} ${debian} ${conda})
  endif()
endmacro()

find_package(MPI COMPONENTS C)
if(NOT MPI_C_FOUND)
  costate_lacks(MPI "libopenmpi-dev openmpi-bin" openmpi)
endif()
find_package(HDF5 COMPONENTS C HL)
if(NOT HDF5_FOUND)
  # Debian can have the serial wrapper h5cc without the serial library.
  unset(HDF5_C_COMPILER_EXECUTABLE CACHE)
  unset(HDF5_IS_PARALLEL)
  set(HDF5_PREFER_PARALLEL ON)
  find_package(HDF5 COMPONENTS C HL)
endif()
if(NOT HDF5_FOUND)
  costate_lacks(HDF5 libhdf5-dev hdf5)
endif()
find_package(ZLIB)
if(NOT ZLIB_FOUND)
  costate_lacks(ZLIB zlib1g-dev zlib)
endif()
costate_require(YAML libyaml-dev yaml yaml.h yaml)
costate_require(OPENBLAS libopenblas-dev openblas cblas.h openblas)
costate_require(LAPACKE liblapacke-dev liblapacke lapacke.h lapacke openblas)
costate_require(SLEEF libsleef-dev sleef sleef.h sleef)
costate_require(UTF8PROC libutf8proc-dev libutf8proc utf8proc.h utf8proc)
if(missing)
  message(FATAL_ERROR "Costate needs system packages that are missing:${missing}\n"
    "If one is in another place, add that to CMAKE_PREFIX_PATH. See docs/install.md.")
endif()

# Clusters and conda-forge lack the next two, so a pinned copy is fetched when one is missing.
# -DFETCHCONTENT_SOURCE_DIR_LIBCSV=... and ..._RANDOM123=... name local source folders instead.
function(costate_fetch name debian repository revision)
  message(STATUS "${name} is missing, so its sources are fetched; else apt install ${debian}")
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${revision}
    SOURCE_SUBDIR not-built-by-its-own-rules)
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
if(NOT RANDOM123_INCLUDE_DIR)
  costate_fetch(random123 librandom123-dev
    https://github.com/DEShawResearch/random123.git v1.14.0)
  set(RANDOM123_INCLUDE_DIR ${random123_SOURCE_DIR}/include)
endif()

find_path(CSV_INCLUDE_DIR csv.h)
find_library(CSV_LIBRARY csv)
if(NOT CSV_INCLUDE_DIR OR NOT CSV_LIBRARY)
  costate_fetch(libcsv libcsv-dev https://github.com/rgamble/libcsv.git
    b1d5212831842ee5869d99bc208a21837e4037d5)
  add_library(costate_csv STATIC ${libcsv_SOURCE_DIR}/libcsv.c)
  target_compile_options(costate_csv PRIVATE -w)
  set(CSV_INCLUDE_DIR ${libcsv_SOURCE_DIR})
  set(CSV_LIBRARY costate_csv)
endif()

target_include_directories(costate_dependencies SYSTEM INTERFACE
  ${HDF5_INCLUDE_DIRS} ${CSV_INCLUDE_DIR} ${RANDOM123_INCLUDE_DIR})
target_link_libraries(costate_dependencies INTERFACE
  MPI::MPI_C ${HDF5_HL_LIBRARIES} ${HDF5_LIBRARIES} ${CSV_LIBRARY} ZLIB::ZLIB m)
