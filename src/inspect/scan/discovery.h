// Walks a file's containers, opening those that are compressed, and numbers what it finds.
#pragma once

#include "inspect/scan/layers.h"
#include "inspect/scan/payloads.h"

namespace tilework::inspect {

/// What the files around a file say of it.
struct Surroundings {
  const Layer* layer = nullptr;
  std::optional<TritonMetadata> triton;
};

/// Fills in the report, and passes kernels and payloads to the request's visitor on the way.
void read_storage(FileReport& file, const std::shared_ptr<const Storage>& storage,
                  const Request& request, const Surroundings& surroundings = {});

}  // namespace tilework::inspect
