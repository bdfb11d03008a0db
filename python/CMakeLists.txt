# The extension module. nanobind's own CMake serves one interpreter of this machine, while one build
# here makes a module for Python 3.11 and one for the stable ABI, perhaps for another architecture.
set(TILEWORK_STABLE_HEADERS "" CACHE PATH "Headers of Python 3.12 or later, for the target _core_abi3")

function(ask_python variable expression)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import nanobind, sysconfig; print(${expression})"
                  OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${answer}" PARENT_SCOPE)
endfunction()
ask_python(nanobind "nanobind.__path__[0]")
ask_python(own_headers "sysconfig.get_path('include')")
ask_python(own_suffix "sysconfig.get_config_var('EXT_SUFFIX')")
if(own_suffix MATCHES "^.cpython-3[0-9]+-" AND NOT own_suffix MATCHES "-311-")
  set(own_suffix .abi3.so)
endif()
string(REPLACE ${CMAKE_HOST_SYSTEM_PROCESSOR} ${CMAKE_SYSTEM_PROCESSOR} own_suffix ${own_suffix})
if(NOT EXISTS "${own_headers}/Python.h")
  message(FATAL_ERROR "Python's headers are missing. On Debian, run:\n apt-get install python3-dev")
endif()

if(TILEWORK_GLIBC)
  set(stubs ${CMAKE_CURRENT_BINARY_DIR}/glibc)
  execute_process(COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/manylinux/glibc_stubs.py
                          ${CMAKE_C_COMPILER} ${TILEWORK_GLIBC} ${stubs} COMMAND_ERROR_IS_FATAL ANY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS manylinux/glibc_stubs.py)
endif()

file(GLOB module_sources CONFIGURE_DEPENDS native/*.cpp)
set_source_files_properties(${nanobind}/src/nb_combined.cpp PROPERTIES
                            COMPILE_OPTIONS "-w;-fno-strict-aliasing" COMPILE_DEFINITIONS NB_BUILD)

function(add_module target headers suffix)
  add_library(${target} MODULE ${module_sources} ${nanobind}/src/nb_combined.cpp)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX ${suffix})
  target_include_directories(${target} SYSTEM PRIVATE ${headers} ${ARGN} ${nanobind}/include
                                                      ${nanobind}/ext/robin_map/include)
  if(suffix STREQUAL .abi3.so)
    target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030C0000)
  endif()
  target_link_libraries(${target} PRIVATE tilework_api tilework_cli)
  # If any of LLVM's symbols were visible, they would clash with another LLVM in the process.
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL $<$<CONFIG:Release>:LINKER:-s>
                      LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  defer_llvm_start(${target})
  if(TILEWORK_GLIBC)
    target_sources(${target} PRIVATE manylinux/older_glibc.cpp)
    target_link_options(${target} PRIVATE -L${stubs} -static-libstdc++)
    # With a search path, auditwheel would take Debian's RE2, and not the copy for an older glibc.
    set_target_properties(${target} PROPERTIES SKIP_BUILD_RPATH ON)
    # An older libgcc_s has no conversions of f16. The unwinder stays the shared one.
    target_link_libraries(${target} PRIVATE gcc)
  endif()
endfunction()

add_module(_core ${own_headers} ${own_suffix})
if(TILEWORK_STABLE_HEADERS)
  # Debian keeps each architecture's pyconfig.h beside the folder of headers.
  add_module(_core_abi3 ${TILEWORK_STABLE_HEADERS} .abi3.so ${TILEWORK_STABLE_HEADERS}/..)
  set_target_properties(_core_abi3 PROPERTIES LIBRARY_OUTPUT_DIRECTORY abi3 EXCLUDE_FROM_ALL ON)
endif()

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION tilework COMPONENT python)
endif()
