// What holds each object of a file's report: its parent, its archive member and its section.
#pragma once

#include <deque>
#include <unordered_map>

#include "tilework/report.h"

namespace tilework::inspect {

struct Place {
  const Object* parent = nullptr;
  /// The innermost of each kind, which may be the object itself.
  const Object* member = nullptr;
  const Object* section = nullptr;
  /// Through every archive around the member, such as lib/a.a(b.o).
  const std::string* path = nullptr;
  const std::string* outer_path = nullptr;  ///< Of the member around that one.
  /// The path of the member of a package that is, or holds, the member. A static library is one
  /// library, and no package. Null if the file itself is the library.
  const std::string* library = nullptr;

  Text member_path() const { return path != nullptr ? Text(*path) : std::nullopt; }
};

/// The report must outlive this.
class Places {
 public:
  explicit Places(const FileReport& file);
  Places(const Places&) = delete;
  Places& operator=(const Places&) = delete;

  /// An id that the report does not list is in nothing.
  Place operator[](std::string_view id) const;
  /// Also for an object that has no id.
  Place add(const Object& object);

 private:
  std::unordered_map<std::string_view, std::pair<const Object*, Place>> by_id_;
  std::deque<std::string> paths_;
  bool is_static_library_;
};

/// The path of a member within a member, or within the file if `outer` is empty.
std::string nested_path(std::string_view outer, std::string_view name);
/// The folder that both paths are in, with its final slash, or else nothing.
std::string common_folder(std::string_view left, std::string_view right);
/// The path without the folder, if it starts with that.
std::string path_within(std::string_view folder, std::string_view path);

}  // namespace tilework::inspect
