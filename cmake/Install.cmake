# What `cmake --install` and `cpack` deliver. The installed tree can be moved.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Costate)

install(TARGETS costate)
if(SKBUILD)
  # pip keeps this tree inside the Python package, and puts the second copy on the PATH.
  install(TARGETS costate DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
install(TARGETS costate_library EXPORT costate_package)
install(DIRECTORY include/costate TYPE INCLUDE)
install(DIRECTORY jobs examples slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/costate
  USE_SOURCE_PERMISSIONS
  REGEX "/__pycache__$|\\.h5(\\..*)?$" EXCLUDE)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/costate)
install(FILES NOTICE.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/costate)

install(EXPORT costate_package NAMESPACE Costate:: FILE CostateConfig.cmake
  DESTINATION ${package_folder})
write_basic_package_version_file(CostateConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/CostateConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH library_to_headers
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/costate.pc.in costate.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/costate.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_NAME costate)
set(CPACK_PACKAGE_CONTACT "The Costate project")
set(CPACK_PACKAGE_FILE_NAME costate-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "^${PROJECT_SOURCE_DIR}/build[^/]*/" "/__pycache__/")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
