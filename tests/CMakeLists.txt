find_package(GTest REQUIRED)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${unit_sources})
target_include_directories(unit_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(unit_tests PRIVATE tilework_api llvm_both_architectures GTest::gtest_main)
set_property(SOURCE inspect/saved_test.cpp PROPERTY COMPILE_DEFINITIONS
             STORED_REPORT="${CMAKE_CURRENT_SOURCE_DIR}/inspect/saved_schema1.json")

add_executable(gpu_kit_runner backends/cuda/gpu_kit/runner.cpp backends/cuda/gpu_kit/comparison.cpp)
target_link_libraries(gpu_kit_runner PRIVATE tilework_cuda)

# fake_cuda/building.py compiles this against NVIDIA's header. The target is for clang-tidy.
add_library(fake_cuda OBJECT EXCLUDE_FROM_ALL backends/cuda/fake_cuda/driver.cpp)
# Likewise, faults/conftest.py compiles this.
add_library(fault_injector OBJECT EXCLUDE_FROM_ALL end_to_end/faults/injector.cpp)

if(EXISTS "${Python_EXECUTABLE}" AND NOT CMAKE_CROSSCOMPILING)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Embed)
  add_executable(sanitized_python EXCLUDE_FROM_ALL end_to_end/sanitize/python.cpp)
  target_link_libraries(sanitized_python PRIVATE Python::Python)
  # The runtime looks for the C++ library's `throw` as it starts, before any module has loaded it.
  target_link_options(sanitized_python PRIVATE LINKER:--no-as-needed)
  set_property(TARGET sanitized_python PROPERTY ENABLE_EXPORTS ON)
endif()

# Only the asan preset can link these.
add_custom_target(fuzz_targets)
function(fuzz_target name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL end_to_end/fuzz/${name}.cpp end_to_end/fuzz/main.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzz_targets fuzz_${name})
endfunction()
fuzz_target(basic tilework_basic tilework_bytecode)
fuzz_target(budgets tilework_inspect)
fuzz_target(bytecode tilework_bytecode tilework_checker)
fuzz_target(companions tilework_runtime)
fuzz_target(inspect tilework_inspect)
fuzz_target(npy tilework_support)
fuzz_target(npz tilework_support)
fuzz_target(prune tilework_inspect)
fuzz_target(saved tilework_inspect)
fuzz_target(tflite tilework_tflite tilework_tosa tilework_checker)
fuzz_target(tosa tilework_tosa)
fuzz_target(triton tilework_triton tilework_checker)
