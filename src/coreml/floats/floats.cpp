#include "coreml/floats/floats.h"

#include "coreml/movement.h"

namespace tilework::coreml {

std::optional<std::string> float_obstacle(const tosa::Graph& /*graph*/, const tosa::Operator& op) {
  return only_moves(op) ? std::nullopt : std::optional("it is not lowered for floats");
}

void lower_float(Tensors& t, const tosa::Operator& op) { lower_movement(t, op); }

}  // namespace tilework::coreml
