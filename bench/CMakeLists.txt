find_package(Threads REQUIRED)

add_executable(vector_add_peer vector_add_peer.cpp)
target_compile_options(vector_add_peer PRIVATE -O3 -march=native)
target_link_libraries(vector_add_peer PRIVATE tilework_support Threads::Threads)

add_executable(decode_peer decode_peer.cpp)
target_link_libraries(decode_peer PRIVATE ${ZSTD_ARCHIVE} ${LZ4_ARCHIVE})
