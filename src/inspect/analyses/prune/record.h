// The RECORD of a wheel or an installed Python package: each file's path, digest and size.
#pragma once

#include <map>

#include <functional>
#include "inspect/io/storage.h"

namespace tilework::inspect::pruning {

class Records {
 public:
  static bool is_record(std::string_view name) { return name.ends_with(".dist-info/RECORD"); }

  /// Names are paths within the wheel or the folder.
  void add(const std::string& name, const Storage& content);
  std::string updated(const std::string& name, std::string_view record) const;

 private:
  std::map<std::string, std::string> changed_;
};

/// Passes every byte to `take`, in pieces.
void read_all(const Storage& storage, const std::function<void(std::string_view)>& take);

}  // namespace tilework::inspect::pruning
