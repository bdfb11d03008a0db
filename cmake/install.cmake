# What `cmake --install` and CPack's tarball and .deb hold.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(bundle_folder ${CMAKE_INSTALL_LIBDIR}/tilework)
file(RELATIVE_PATH bundle_from_program /${CMAKE_INSTALL_BINDIR} /${bundle_folder})
set_target_properties(tilework PROPERTIES INSTALL_RPATH $ORIGIN/${bundle_from_program})
set_target_properties(tilework_library PROPERTIES INSTALL_RPATH $ORIGIN/tilework)
# Otherwise CMake pads the built files' search path with empty entries, which mean the current folder.
set_target_properties(tilework tilework_library PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                                           INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS tilework)
install(TARGETS tilework_library EXPORT tilework RUNTIME_DEPENDENCY_SET shared_libraries
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tilework TYPE INCLUDE)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tilework)
install(EXPORT tilework NAMESPACE tilework:: FILE tilework-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tilework-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tilework-config-version.cmake DESTINATION ${package_folder})

install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE PATTERN site.* EXCLUDE)
install_notices(${CMAKE_INSTALL_DOCDIR}/third-party)

function(install_completions shell folder name)
  set(script ${PROJECT_BINARY_DIR}/completions.${shell})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:tilework>\" completions ${shell}
                                OUTPUT_FILE \"${script}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
endfunction()
if(NOT CMAKE_CROSSCOMPILING)
  install_completions(bash bash-completion/completions tilework)
  install_completions(fish fish/vendor_completions.d tilework.fish)
  install_completions(zsh zsh/vendor-completions _tilework)
endif()

# The shared libraries that not every Linux has. The .deb depends on Debian's instead.
install(RUNTIME_DEPENDENCY_SET shared_libraries
        PRE_INCLUDE_REGEXES "^lib(bz2|re2|sleef)\\." PRE_EXCLUDE_REGEXES "."
        LIBRARY DESTINATION ${bundle_folder} COMPONENT bundled EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME tilework-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Tilework project")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/cpack.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "It runs CUDA Tile IR kernels and TOSA models on the CPU, and reads NVIDIA and AMD binaries.")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
