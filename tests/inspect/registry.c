// Stands in for the CUDA and HIP runtimes, and writes each container that is registered to a file.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct Wrapper {
  uint32_t magic, version;
  const char* data;
};

static uint64_t number(const char* at) {
  uint64_t value;
  memcpy(&value, at, sizeof value);
  return value;
}

static uint64_t size_of(const char* data) {
  if (data[0] == 'P') return 16 + number(data + 8);
  if (data[0] == 'C') return number(data + 8);
  uint64_t end = 0;
  const char* entry = data + 32;
  for (uint64_t left = number(data + 24); left > 0; --left, entry += 24 + number(entry + 16)) {
    if (number(entry) + number(entry + 8) > end) end = number(entry) + number(entry + 8);
  }
  return end;
}

void** __cudaRegisterFatBinary(const struct Wrapper* wrapper) {
  static int count;
  static void* handle;
  char name[32];
  snprintf(name, sizeof name, "registered%d", count++);
  FILE* file = fopen(name, "wb");
  fwrite(wrapper->data, 1, size_of(wrapper->data), file);
  fclose(file);
  return &handle;
}

void** __hipRegisterFatBinary(const struct Wrapper* wrapper) {
  return __cudaRegisterFatBinary(wrapper);
}

#define IGNORED(name) \
  int name(void) { return 0; }
IGNORED(__cudaRegisterFatBinaryEnd)
IGNORED(__cudaUnregisterFatBinary)
IGNORED(__cudaRegisterFunction)
IGNORED(__cudaRegisterVar)
IGNORED(__cudaInitModule)
IGNORED(__hipUnregisterFatBinary)
IGNORED(__hipRegisterFunction)
IGNORED(__hipRegisterVar)
