find_package(GTest REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE tilework_api tilework_basic tilework_checker tilework_cpu
                                         GTest::gtest_main)

# test_cuda.py compiles this against NVIDIA's header. The target only tells clang-tidy of it.
add_library(fake_cuda OBJECT EXCLUDE_FROM_ALL fake_cuda/driver.cpp)
