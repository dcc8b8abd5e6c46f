cmake_minimum_required(VERSION 3.18)
project(Costate VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Adjoints and decoded actions for stochastic control, by Monte Carlo")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# An installed copy finds the libraries of the conda environment or modules that it was built with.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

option(COSTATE_WERROR "Treat compiler warnings as errors" OFF)
option(COSTATE_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

add_compile_options(-Wall -Wextra -Wshadow -Wvla -fno-math-errno -fno-trapping-math
  $<$<BOOL:${COSTATE_WERROR}>:-Werror>)
if(COSTATE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Engine.cmake)
include(cmake/Version.cmake)
include(cmake/Library.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(costate ${cli_sources})
target_link_libraries(costate PRIVATE costate_engine)

include(cmake/Install.cmake)

option(BUILD_TESTING "Build the tests and the examples" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
