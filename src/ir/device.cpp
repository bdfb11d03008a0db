#include "ir/device.h"

#include <cstring>

#include "support/memory.h"

namespace tilework::ir {

std::vector<Bits> host_arguments(const Launch& launch, const Bindings& bindings) {
  std::vector<Bits> arguments;
  arguments.reserve(launch.arguments.size());
  for (const Argument& argument : launch.arguments) {
    arguments.push_back(
        argument.kind == Argument::Kind::Scalar
            ? bindings.scalars[argument.index]
            : reinterpret_cast<Bits>(bindings.buffers[argument.index].bytes().data()));
  }
  return arguments;
}

Array allocate_elements(Scalar element, std::int64_t count, std::uint64_t alignment) {
  if (bit_width(element) == 4) count = (count + 1) / 2;
  return {dtype_of(element), {count}, allocate_aligned(count * byte_size(element), alignment)};
}

std::vector<Array> allocate_globals(const Module& module) {
  std::vector<Array> globals;
  globals.reserve(module.globals.size());
  for (const Global& global : module.globals) {
    std::byte* first =
        globals.emplace_back(allocate_elements(global.element, global.count, global.alignment))
            .bytes()
            .data();
    const bool packed = bit_width(global.element) == 4;
    const std::int64_t width = byte_size(global.element);
    for (std::int64_t i = 0; i < global.count; ++i) {
      const Bits& bits = global.values[global.values.size() == 1 ? 0 : i];
      if (packed) {
        first[i / 2] |= static_cast<std::byte>(bits << (i % 2 * 4));
      } else {
        std::memcpy(first + i * width, &bits, width);
      }
    }
  }
  return globals;
}

void throw_interrupted() { throw Error("interrupted", ErrorKind::Interrupted); }

}  // namespace tilework::ir
