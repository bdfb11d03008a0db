#include "ir/device.h"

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

std::vector<Array> allocate_globals(const Module& module) {
  std::vector<Array> globals;
  globals.reserve(module.globals.size());
  for (const Global& global : module.globals) globals.push_back(global.allocate());
  return globals;
}

void throw_interrupted() { throw Error("interrupted", ErrorKind::Interrupted); }

}  // namespace tilework::ir
