find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY)
  message(STATUS "CMocka was not found: the unit tests are left out")
  return()
endif()

# test_*.c are CMocka programs, and the other sources are tools that the Python tests drive. All are
# built into this one folder. Those of the API link the shared library, as a user's program does.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  if(name MATCHES "(^|_)api(_|$)")
    target_link_libraries(${name} PRIVATE Costate::costate costate_options Threads::Threads)
  else()
    target_link_libraries(${name} PRIVATE costate_engine)
  endif()
  if(name MATCHES "^test_")
    target_include_directories(${name} PRIVATE support)
    target_include_directories(${name} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
    target_link_libraries(${name} PRIVATE ${CMOCKA_LIBRARY})
    add_test(NAME ${name} COMMAND ${name})
  endif()
endforeach()

# bench/scaling.py builds these under SimGrid. This target only tells the linter how to read them.
file(GLOB scaling_sources CONFIGURE_DEPENDS ../bench/scaling*.c)
add_library(scaling_sources OBJECT EXCLUDE_FROM_ALL ${scaling_sources})
target_link_libraries(scaling_sources PRIVATE costate_options)

# The program, with the processor time of its work written down for bench/scaling.py.
add_executable(costate_traced ${cli_sources} ../bench/trace.c)
target_link_libraries(costate_traced PRIVATE costate_engine)
target_link_options(costate_traced PRIVATE
  LINKER:--wrap=stage_enter,--wrap=run_stream,--wrap=farm_spread,--wrap=net_learn)
