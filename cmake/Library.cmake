# The shared library libcostate, which exports the functions of include/costate/costate.h alone.
find_package(Threads REQUIRED)
file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.c)
add_library(costate_library SHARED ${api_sources})
add_library(Costate::costate ALIAS costate_library)
target_link_libraries(costate_library PRIVATE costate_engine Threads::Threads)
target_include_directories(costate_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

set(exports ${PROJECT_SOURCE_DIR}/src/api/exports.map)
target_link_options(costate_library PRIVATE LINKER:--version-script=${exports})
set_target_properties(costate_library PROPERTIES
  OUTPUT_NAME costate EXPORT_NAME costate LINK_DEPENDS ${exports})
# A wheel holds no links, and would have a copy of the library for each versioned name.
if(NOT SKBUILD)
  set_target_properties(costate_library PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
