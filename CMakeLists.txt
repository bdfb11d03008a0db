cmake_minimum_required(VERSION 3.25)
project(tilework VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Compiles, runs and inspects accelerator kernels on any machine")

include(cmake/notices.cmake)
if(SKBUILD)
  install(FILES python/tilework.pth DESTINATION . COMPONENT python)
  install_notices(${SKBUILD_METADATA_DIR}/licenses/third-party COMPONENT python)
endif()
# `./dev wheel` packs the module that a preset has built, and so compiles nothing twice.
if(TILEWORK_BUILT_MODULE)
  add_custom_target(_core)
  install(PROGRAMS ${TILEWORK_BUILT_MODULE} DESTINATION tilework COMPONENT python)
  return()
endif()

option(TILEWORK_BUILD_TESTS "Build the tests and the benchmarks' peers" OFF)
set(TILEWORK_GLIBC "" CACHE STRING "An older glibc that the Python module is to run on, such as 2.28")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# The same objects go into the program, the shared library and the Python module. Only what
# include/ declares is visible.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without these two, ccache keeps nothing that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1 ${CCACHE})
endif()

# Rounding belongs to each IR op, so the host compiler must not fuse a multiply and an add either.
add_compile_options(-Wall -Wextra -Wshadow -Werror=switch -Wno-missing-field-initializers -ffp-contract=off
                    -ffunction-sections -fdata-sections -fno-semantic-interposition)
# The build id is part of every cache key.
add_link_options(LINKER:--build-id=sha1 LINKER:--gc-sections LINKER:--as-needed)

include(cmake/dependencies.cmake)

# Parsing these would take a third of the build. `./dev lint` does without, and so finds a missing include.
set(common_headers <algorithm> <array> <atomic> <bit> <charconv> <chrono> <cmath> <cstring> <filesystem>
    <fmt/core.h> <functional> <map> <memory> <numeric> <optional> <ranges> <set> <span> <unordered_map> <variant>)

# A folder of src/ is one library, made of all its sources but main.cpp and named by its last part.
# One whose flags or headers differ from those of `support` precompiles its own.
function(tilework_component folder)
  cmake_parse_arguments(PARSE_ARGV 1 given OWN_HEADERS "" "")
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(tilework_${name} STATIC ${sources})
  target_include_directories(tilework_${name} PUBLIC include src)
  target_compile_features(tilework_${name} PUBLIC cxx_std_20)
  target_link_libraries(tilework_${name} PUBLIC ${given_UNPARSED_ARGUMENTS})
  if(given_OWN_HEADERS)
    target_precompile_headers(tilework_${name} PRIVATE ${common_headers})
  else()
    target_precompile_headers(tilework_${name} REUSE_FROM tilework_support)
  endif()
endfunction()

# Gives the target NAME.inc, which holds the file NAME as a string literal.
function(embed_text target file)
  set(folder ${PROJECT_BINARY_DIR}/generated/${target})
  cmake_path(GET file FILENAME name)
  file(READ ${PROJECT_SOURCE_DIR}/${file} text)
  file(CONFIGURE OUTPUT ${folder}/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  target_include_directories(${target} PRIVATE ${folder})
endfunction()

tilework_component(support OWN_HEADERS PRIVATE minizip sha256 rapidjson)
target_link_libraries(tilework_support PUBLIC fmt_headers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
tilework_component(targets tilework_support)
tilework_component(ir tilework_support)
tilework_component(graph tilework_ir)
tilework_component(frontends/bytecode tilework_ir)
tilework_component(frontends/basic tilework_ir)
tilework_component(frontends/triton tilework_ir)
tilework_component(frontends/tosa tilework_graph)
compile_schema(tilework_tosa src/frontends/tosa/schema.fbs)
tilework_component(frontends/tflite tilework_graph)
compile_schema(tilework_tflite src/frontends/tflite/schema.fbs)
# Otherwise FlexBuffers need the library, and not only its headers.
target_compile_definitions(tilework_tflite PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)
tilework_component(backends/coreml tilework_graph PRIVATE protozero)
tilework_component(backends/checker OWN_HEADERS tilework_ir)
target_compile_options(tilework_checker PRIVATE $<$<CONFIG:Release>:-O3> -fno-math-errno -fno-trapping-math)
tilework_component(inspect OWN_HEADERS tilework_targets PRIVATE tilework_bytecode inspect_libraries)
file(GLOB page_parts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/inspect/render/html/page/*)
foreach(part ${page_parts})
  embed_text(tilework_inspect ${part})
endforeach()
tilework_component(backends/cuda tilework_bytecode tilework_inspect PRIVATE inspect_libraries)
tilework_component(backends/cpu OWN_HEADERS tilework_ir PRIVATE llvm sleef)
target_precompile_headers(tilework_cpu PRIVATE <llvm/IR/IRBuilder.h> <llvm/IR/Module.h>)
tilework_component(runtime tilework_basic tilework_triton tilework_tosa tilework_tflite tilework_checker
                   tilework_coreml tilework_cpu tilework_cuda)
tilework_component(api tilework_runtime tilework_inspect)
target_compile_definitions(tilework_api PRIVATE TILEWORK_VERSION="${PROJECT_VERSION}")
embed_text(tilework_runtime src/runtime/coreml/check.py)

tilework_component(cli tilework_api)

function(defer_llvm_start target)
  if(LLD)
    target_link_options(${target} PRIVATE LINKER:-T,${PROJECT_SOURCE_DIR}/cmake/defer_llvm_start.ld)
  endif()
endfunction()

add_executable(tilework src/cli/main.cpp)
target_link_libraries(tilework PRIVATE tilework_cli)
# As a position-independent program, relocating LLVM's tables costs more than compiling a kernel.
target_link_options(tilework PRIVATE -no-pie)
defer_llvm_start(tilework)

# What other projects link. It holds LLVM and the other static libraries, and shows none of them.
add_library(tilework_library SHARED $<TARGET_OBJECTS:tilework_api> $<TARGET_OBJECTS:tilework_inspect>
                                    $<TARGET_OBJECTS:tilework_support>)
target_link_libraries(tilework_library PRIVATE tilework_api)
target_link_options(tilework_library PRIVATE
                    LINKER:--version-script,${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_include_directories(tilework_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(tilework_library INTERFACE cxx_std_20)
set_target_properties(tilework_library PROPERTIES
  OUTPUT_NAME tilework EXPORT_NAME tilework LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
defer_llvm_start(tilework_library)
add_library(tilework::tilework ALIAS tilework_library)

# scikit-build-core and ./dev each name the interpreter that the module is for.
if(EXISTS "${Python_EXECUTABLE}")
  add_subdirectory(python)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/install.cmake)
endif()

if(TILEWORK_BUILD_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
