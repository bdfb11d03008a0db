// A program for the kit to prune. It is compiled three times, as parts 0, 1 and 2 of one program.
#include <cstdio>

#if PART == 0
// Built only for another card, and never launched. Pruning empties its container.
__global__ void unused(int* value) { *value = -1; }
#elif PART == 1
__global__ void triple(int* value) { *value *= 3; }
void launch_triple(int* value) { triple<<<1, 1>>>(value); }
#else
void launch_triple(int* value);
__device__ int start = 14;
__global__ void begin(int* value) { *value = start; }

int main() {
  int* value = nullptr;
  int result = 0;
  cudaMalloc(&value, sizeof result);
  begin<<<1, 1>>>(value);
  launch_triple(value);
  cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost);
  std::printf("%d, %s", result, cudaGetErrorName(cudaGetLastError()));
  return result == 42 ? 0 : 1;
}
#endif
