// One file's report while it is being made: its objects, what went wrong, and at last the totals.
#pragma once

#include "inspect/io/quota.h"

namespace tilework::inspect {

class ObjectTable {
 public:
  /// Of an object. Unset: the file itself.
  using Index = std::optional<std::size_t>;

  explicit ObjectTable(FileReport& file) : file_(file) {}

  std::size_t add(Object object, Index parent);
  /// For a member that turns out to hold no GPU code.
  void set_last_aside();
  /// For one that is not read.
  void set_aside(Object member, Index parent);
  const std::string& path() const { return file_.path; }
  Object& operator[](std::size_t index) { return file_.objects[index]; }
  std::size_t size() const { return file_.objects.size(); }

  /// The fault's offset counts in `container`.
  void record(Index index, const Fault& fault, const Text& container);
  /// Says why some of the object, or the file, was not searched.
  void limit(Index index, Inspection status, std::string reason);

  /// Works out coverage and the summary of each target.
  void close(bool with_kernels);

 private:
  void close_coverage(bool with_kernels);

  FileReport& file_;
  std::vector<Index> parents_;
};

}  // namespace tilework::inspect
