# The static library costate_engine: everything under src/ but the command line and the API.
add_library(costate_options INTERFACE)
target_include_directories(costate_options INTERFACE src include ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(costate_options INTERFACE _GNU_SOURCE)
target_link_libraries(costate_options INTERFACE costate_dependencies)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS src/*_simd.c)
list(FILTER engine_sources EXCLUDE REGEX "/src/(api|cli)/[^/]*$|_simd\\.c$")
add_library(costate_engine STATIC ${engine_sources})
target_link_libraries(costate_engine PUBLIC costate_options)

# Each *_simd.c file is compiled once for each vector width; see src/core/simd/simd.h.
function(costate_simd_variant name bytes)
  add_library(costate_${name} OBJECT ${simd_sources})
  target_link_libraries(costate_${name} PRIVATE costate_options)
  target_compile_definitions(costate_${name} PRIVATE SIMD_VARIANT=${name} SIMD_BYTES=${bytes})
  target_compile_options(costate_${name} PRIVATE -ffp-contract=fast ${ARGN})
  target_sources(costate_engine PRIVATE $<TARGET_OBJECTS:costate_${name}>)
endfunction()

costate_simd_variant(portable 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  costate_simd_variant(avx2 32 -mavx2 -mfma)
  costate_simd_variant(avx512 64 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma
    -mprefer-vector-width=512)
  # Linters and editors then see each of those files once.
  set_target_properties(costate_portable costate_avx512 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
