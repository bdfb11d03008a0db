// The walk through one file's tree of objects. walker.cpp takes containers that can be listed
// before they are read, and archives.cpp those that can only be read from start to end.
#pragma once

#include <deque>

#include "inspect/formats/part.h"
#include "inspect/io/progress_counter.h"
#include "inspect/scan/discovery.h"

namespace tilework::inspect {

class Walker {
 public:
  Walker(FileReport& file, const Request& request, const Surroundings& surroundings,
         ObjectTable& table, Quota& quota);

  void walk_file(const Region& whole);

 private:
  using StoragePointer = std::shared_ptr<const Storage>;
  using Index = ObjectTable::Index;

  /// The decoding of a part whose size is known.
  struct Opening {
    Part* part;
    Quota quota;
    std::shared_ptr<Storage> decoded;  ///< Null if it is stored plain, and only has to be checked.
    std::optional<Fault> fault;
    bool refused = false;
  };

  /// Where the next part goes.
  struct Holder {
    Index index;
    int depth = 0;
    Selector::Closest closest;
    std::size_t kept = 0;  ///< How many of its parts have ids.
  };

  class ArchiveWalk;

  void decode(Opening& opening, const StoragePointer& storage);
  bool must_decode(const Part& part) const;
  std::deque<Opening> decode_next(std::span<Part> parts, const StoragePointer& storage, int depth);
  void compare(const std::vector<Part>& parts, Selector::Closest& closest) const;

  void walk(std::vector<Part>& parts, Holder holder, const StoragePointer& storage);
  /// Numbers the part and visits it. One that turns out to hold no GPU code is set aside.
  void place(Part& part, Holder& holder, const StoragePointer& storage,
             const std::optional<Opening>& opening = {});
  void visit(Part& part, std::size_t index, const Holder& holder, const StoragePointer& storage,
             const std::optional<Opening>& opening);
  /// Lists and walks the content of the object at `index`, or of the file.
  void enter(Index index, const Region& content, int depth, Part::Contents contents);
  Text& format_of(Index index) { return index ? table_[*index].format : file_.format; }
  Text member_name(Index index) {
    return index && table_[*index].kind == Kind::Member ? table_[*index].name : std::nullopt;
  }

  /// The archive is what `stored` decodes to.
  void walk_archive(Index index, const Region& stored, Compression compression, int depth);
  void walk_unsized(std::size_t index, const Region& stored, int depth);

  FileReport& file_;
  const Request& request_;
  ObjectTable& table_;
  Quota& quota_;
  ProgressCounter unpacking_;
  PayloadQueue payloads_;
  const Layer* next_layer_;  ///< What the next archive is, if it is a layer of an image.
};

}  // namespace tilework::inspect
