// A stand-in for libcuda.so.1 that records its calls. It is compiled against NVIDIA's own header,
// so the names, signatures and constants that Tilework uses are checked against the real ones.
//
// FAKE_CUDA_LOG      the file that receives one line for each call
// FAKE_CUDA_ARCH     the compute capability, such as 90
// FAKE_CUDA_FAIL     a function that fails
// FAKE_CUDA_KERNEL   if set, a launch acts as "C = C + A * S" on (N, S!, A, C)
// FAKE_CUDA_POINTERS how many of a launch's first parameters to record, by their buffers' sizes
// FAKE_CUDA_FLAGS    what each copy of one byte to the host gives in turn, such as 110
#include <cuda.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <string>
#include <vector>

namespace {

// Device addresses are not host addresses, so a mix-up cannot pass unnoticed.
std::map<CUdeviceptr, std::vector<char>> allocations;
CUdeviceptr next_address = 0x7000;
int context_handle;
bool has_context = false;
std::deque<std::string> modules;
std::size_t flags_read = 0;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

template <typename... Args>
CUresult record(const std::string& function, const Args&... arguments) {
  std::ofstream log(setting("FAKE_CUDA_LOG"), std::ios::app);
  ((log << function), ..., (log << ' ' << arguments)) << '\n';
  return setting("FAKE_CUDA_FAIL") == function ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

float* floats_at(void* parameter) {
  return reinterpret_cast<float*>(allocations.at(*static_cast<CUdeviceptr*>(parameter)).data());
}

}  // namespace

// NOLINTBEGIN(readability-*): the names are NVIDIA's.
CUresult cuInit(unsigned flags) { return record(__func__, flags); }

CUresult cuGetErrorName(CUresult, const char** name) {
  *name = "CUDA_ERROR_LAUNCH_FAILED";
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult, const char** meaning) {
  *meaning = "as the test asked";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = setting("FAKE_CUDA_ARCH").empty() ? 0 : 1;
  return record(__func__);
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return record(__func__, ordinal);
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::strncpy(name, "Stand-in", size);
  return record(__func__);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const int capability = std::stoi(setting("FAKE_CUDA_ARCH"));
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = capability / 10;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) *value = capability % 10;
  return record(__func__);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  *context = reinterpret_cast<CUcontext>(&context_handle);
  return record(__func__);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) { return record(__func__); }

CUresult cuCtxSetCurrent(CUcontext context) {
  has_context = context == reinterpret_cast<CUcontext>(&context_handle);
  return record(__func__);
}

CUresult cuCtxSynchronize() { return record(__func__); }

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  constexpr std::size_t architecture_byte = 49;  // In the ELF header's flags.
  const auto* bytes = static_cast<const unsigned char*>(image);
  if (!has_context) return CUDA_ERROR_INVALID_CONTEXT;
  if (std::memcmp(bytes, "\177ELF", 4) != 0) return CUDA_ERROR_INVALID_IMAGE;
  *module = reinterpret_cast<CUmodule>(&modules.emplace_back(std::to_string(modules.size())));
  return record(__func__, int{bytes[architecture_byte]});
}

CUresult cuModuleUnload(CUmodule) { return record(__func__); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = reinterpret_cast<CUfunction>(module);
  return record(__func__, name);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  *address = next_address += 0x100;
  allocations[*address].assign(size, '\x7f');
  return record(__func__, size);
}

CUresult cuMemFree(CUdeviceptr address) { return record(__func__, allocations.at(address).size()); }

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  if (size > allocations.at(to).size()) return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(allocations.at(to).data(), from, size);
  return record(__func__, size);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  if (size > allocations.at(from).size()) return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(to, allocations.at(from).data(), size);
  if (const std::string flags = setting("FAKE_CUDA_FLAGS"); size == 1 && !flags.empty())
    *static_cast<bool*>(to) = flags.at(flags_read++) == '1';
  return record(__func__, size);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  if (size > allocations.at(to).size() || size > allocations.at(from).size())
    return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(allocations.at(to).data(), allocations.at(from).data(), size);
  return record(__func__, size);
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
                        void** parameters, void** extra) {
  if (stream != nullptr || extra != nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (!setting("FAKE_CUDA_KERNEL").empty()) {
    const float* a = floats_at(parameters[2]);
    float* c = floats_at(parameters[3]);
    const float scale = *static_cast<float*>(parameters[1]);
    for (int i = 0; i < *static_cast<int*>(parameters[0]); ++i) c[i] += a[i] * scale;
  }
  for (int i = 0; i < std::atoi(setting("FAKE_CUDA_POINTERS").c_str()); ++i)
    record("pointer", allocations.at(*static_cast<CUdeviceptr*>(parameters[i])).size());
  return record(__func__, "module", *reinterpret_cast<std::string*>(function), "grid", x, y, z,
                "block", block_x, block_y, block_z, "shared", shared_bytes);
}
// NOLINTEND(readability-*)
