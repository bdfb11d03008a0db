# Finds the libraries, and wraps those without a usable CMake target of their own.

# Looks for one thing, and notes the Debian package that would provide it.
macro(need package kind variable)
  cmake_language(CALL find_${kind} ${variable} ${ARGN})
  if(NOT ${variable} AND NOT ${variable}_FOUND)
    list(APPEND missing ${package})
  endif()
endmacro()

set(missing)
need(nlohmann-json3-dev package nlohmann_json QUIET)
need(libflatbuffers-dev path FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h)
need(libfmt-dev path FMT_INCLUDE_DIR fmt/core.h)
need(libprotozero-dev path PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp)
need(libtomlplusplus-dev path TOML_INCLUDE_DIR toml++/toml.h)
need(rapidjson-dev path RAPIDJSON_INCLUDE_DIR rapidjson/encodedstream.h)
need(libxxhash-dev path XXHASH_INCLUDE_DIR xxhash.h)
need(libbz2-dev library BZIP2_LIBRARY bz2)
need(libre2-dev library RE2_LIBRARY re2)
need(libsleef-dev library SLEEF_LIBRARY sleef)
# These are static because every shared library adds to the start-up time of every command.
need(libarchive-dev library LIBARCHIVE_ARCHIVE libarchive.a)
need(libbz2-dev library BZIP2_ARCHIVE libbz2.a)
need(liblzma-dev library LZMA_ARCHIVE liblzma.a)
need(libiberty-dev library IBERTY_ARCHIVE libiberty.a)
need(liblz4-dev library LZ4_ARCHIVE liblz4.a)
need(libminizip-dev library MINIZIP_ARCHIVE libminizip.a)
need(libre2-dev library RE2_ARCHIVE libre2.a)
need(libssl-dev library CRYPTO_ARCHIVE libcrypto.a)
need(libyaml-dev library YAML_ARCHIVE libyaml.a)
need(libzstd-dev library ZSTD_ARCHIVE libzstd.a)
need(zlib1g-dev library ZLIB_ARCHIVE libz.a)
need(flatbuffers-compiler program FLATC flatc HINTS ${FLATBUFFERS_INCLUDE_DIR}/../bin)
need(llvm-19-dev program LLVM_CONFIG NAMES llvm-config-19 llvm-config-22 llvm-config)
if(missing)
  list(REMOVE_DUPLICATES missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Libraries are missing. On Debian, run:\n apt-get install ${missing}")
endif()

find_program(LLD NAMES ld.lld-19 ld.lld)
if(LLD)
  file(REAL_PATH ${LLD} lld_path)
  cmake_path(GET lld_path PARENT_PATH lld_folder)
  add_link_options(-B${lld_folder} -fuse-ld=lld)
endif()

# fmt is compiled once, in src/support/text.cpp.
add_library(fmt_headers INTERFACE)
target_include_directories(fmt_headers SYSTEM INTERFACE ${FMT_INCLUDE_DIR})

add_library(rapidjson INTERFACE)
target_include_directories(rapidjson SYSTEM INTERFACE ${RAPIDJSON_INCLUDE_DIR})

add_library(minizip INTERFACE)
target_link_libraries(minizip INTERFACE ${MINIZIP_ARCHIVE} ${ZLIB_ARCHIVE})
add_library(sha256 INTERFACE)
target_link_libraries(sha256 INTERFACE ${CRYPTO_ARCHIVE})

# Debian's archives of RE2 and bzip2 are not position-independent, so only programs can take them.
set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
set(re2 $<IF:${is_program},${RE2_ARCHIVE},${RE2_LIBRARY}>)
set(bzip2 $<IF:${is_program},${BZIP2_ARCHIVE},${BZIP2_LIBRARY}>)
# toml++ is compiled once, in src/inspect/analyses/audit/policy_file.cpp.
add_library(inspect_libraries INTERFACE)
target_include_directories(inspect_libraries SYSTEM INTERFACE ${TOML_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(inspect_libraries INTERFACE minizip ${LIBARCHIVE_ARCHIVE} ${bzip2}
                                                  ${LZMA_ARCHIVE} ${ZLIB_ARCHIVE} ${ZSTD_ARCHIVE} ${LZ4_ARCHIVE}
                                                  ${YAML_ARCHIVE} ${re2} ${IBERTY_ARCHIVE})

# FlatBuffers' reader and verifier are all in its headers. The schema is compiled when CMake runs,
# so that clang-tidy finds the result without a build.
function(compile_schema target schema)
  set(folder ${PROJECT_BINARY_DIR}/generated/${target})
  cmake_path(GET schema STEM stem)
  execute_process(COMMAND ${FLATC} --cpp --scoped-enums -o ${folder}/new
                          ${PROJECT_SOURCE_DIR}/${schema} COMMAND_ERROR_IS_FATAL ANY)
  file(COPY_FILE ${folder}/new/${stem}_generated.h ${folder}/${stem}_generated.h ONLY_IF_DIFFERENT)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${schema})
  target_include_directories(${target} SYSTEM PRIVATE ${folder} ${FLATBUFFERS_INCLUDE_DIR})
endfunction()

add_library(protozero INTERFACE)
target_include_directories(protozero SYSTEM INTERFACE ${PROTOZERO_INCLUDE_DIR})

add_library(sleef INTERFACE)
target_link_libraries(sleef INTERFACE ${SLEEF_LIBRARY})

# LLVM's own CMake targets would bring z3, libxml2 and libedit into the link.
function(llvm_config variable)
  execute_process(COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} ${LLVM_CONFIG} ${ARGN}
                  OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output UNIX_COMMAND "${output}")
  set(${variable} ${output} PARENT_SCOPE)
endfunction()
llvm_config(llvm_version --version)
if(llvm_version VERSION_LESS 19)
  message(FATAL_ERROR "Tilework needs LLVM 19 or newer, but ${LLVM_CONFIG} is ${llvm_version}")
endif()
llvm_config(llvm_includes --includedir)
llvm_config(llvm_archives --link-static --libfiles orcjit native scalaropts)
add_library(llvm INTERFACE)
target_include_directories(llvm SYSTEM INTERFACE ${llvm_includes})
target_link_libraries(llvm INTERFACE ${llvm_archives} ${ZLIB_ARCHIVE} ${ZSTD_ARCHIVE})
# The unit tests read the code for both architectures, whichever they run on.
llvm_config(llvm_both_archives --link-static --libfiles aarch64 x86)
add_library(llvm_both_architectures INTERFACE)
target_link_libraries(llvm_both_architectures INTERFACE ${llvm_both_archives} llvm)
