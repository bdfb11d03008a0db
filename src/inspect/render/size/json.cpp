// A size report as JSON.
#include "inspect/render/json.h"
#include "inspect/render/size/writers.h"
#include "inspect/report/order.h"

namespace tilework::inspect {
namespace {

Members& add_sizes(Members& json, const Sizes& size) {
  json("stored_bytes", size.stored)("unpacked_bytes", size.unpacked)("decoded_bytes", size.decoded);
  return json("stored_estimated", size.stored_estimated)("unpacked_estimated",
                                                         size.unpacked_estimated);
}

class JsonWriter {
 public:
  explicit JsonWriter(const Write& write) : write_(write) {}

  void write(const SizeReport& report, std::span<const Grouping> by, const SizeGroup& total,
             Count top) {
    Members json(out_);
    json("schema", json_schema)("by", by);
    list(json, "files", report.files, add_file_outline);
    Members root(json.key("total"));
    add_group(root, total);
    root.close();
    list(json, "target_savings", report.targets, [](Members& item, const TargetSaving& target) {
      add_sizes(item("target", target.target)("kind", target.kind)("objects", target.objects),
                target.saving);
    });
    Members duplicated(json.key("duplicated"));
    add_sizes(duplicated("kernels", report.duplicates.size()), report.duplicated()).close();
    const std::span shown = first_of(report.duplicates, top);
    list(json, "duplicates", shown, [&](Members& item, const Duplicate& duplicate) {
      add_duplicate(item, duplicate, report);
    });
    json("omitted", report.duplicates.size() - shown.size());
    const std::span equal = first_of(report.equal_code, top);
    list(json, "equal_code", equal, [](Members& item, const EqualCode& each) {
      add_sizes(item("names", each.names)("target", each.target)("kind", each.kind), each.saving);
    });
    Members savings(json.key("savings"));
    for (const Saving& saving : other_savings(report)) {
      Members item(savings.key(saving.key));
      add_sizes(item, saving.size).close();
    }
    savings.close();
    if (report.recompression == Recompression::None) {
      json("compress_modes", Count());
    } else {
      list(json, "compress_modes", report.compress_modes, [](Members& item, const ModeSize& mode) {
        item("mode", mode.mode)("compress_all", mode.all)("bytes", mode.bytes);
        item("saving", mode.saving)("estimated", mode.estimated);
      });
    }
    json.close();
    write_((out_ << '\n').view());
  }

 private:
  template <typename Items, typename Fill>
  void list(Members& json, std::string_view key, const Items& items, const Fill& fill) {
    append_json_lines(json.key(key), write_, items, [&](const auto& item) {
      Members members(out_);
      fill(members, item);
      members.close();
    });
  }

  void add_duplicate(Members& json, const Duplicate& duplicate, const SizeReport& report) {
    json.name(duplicate.name)("demangled", demangler_(duplicate.name));
    json("target", duplicate.target)("kind", duplicate.kind)("relocatable", duplicate.relocatable);
    add_sizes(json("distinct", duplicate.distinct), duplicate.saving);
    list(json, "copies", duplicate.copies, [&](Members& copy, const auto& place) {
      // Schema 1 has it under both keys: `path` is what the other reports call it.
      const std::string& path = report.files[place.first].path;
      copy("file", path)("path", path)("id", place.second);
    });
  }

  void add_group(Members& json, const SizeGroup& group) {
    add_sizes(json.name(group.name)("label", group.is_label)("kernels", group.kernels), group.size);
    list(json, "children", group.children,
         [this](Members& item, const SizeGroup& child) { add_group(item, child); });
  }

  const Write& write_;
  TextBuffer out_;
  Demangler demangler_;
};

}  // namespace

void write_size_json(const SizeReport& report, std::span<const Grouping> by, const SizeGroup& total,
                     Count top, const Write& write) {
  JsonWriter(write).write(report, by, total, top);
}

}  // namespace tilework::inspect
