#include "inspect/render/json.h"

#include "inspect/analyses/diff/facts.h"
#include "inspect/render/diff/wording.h"
#include "inspect/render/diff/writers.h"
#include "inspect/report/kernel_names.h"
#include "inspect/report/order.h"

namespace tilework::inspect {

void append_json(TextBuffer& out, const DiffCounts& counts) {
  Members json(out);
  json("added", counts.added)("removed", counts.removed)("changed", counts.changed);
  json("unchanged", counts.unchanged).close();
}

void append_json(TextBuffer& out, const InstructionMix& mix) {
  Members json(out);
  for (const auto& [key, label, count] : mix_counts) json(key, mix.*count);
  json.close();
}

void append_json(TextBuffer& out, const InstructionHunk& hunk) {
  Members{out}("old_start", hunk.before)("new_start", hunk.after)("lines", hunk.lines).close();
}

void append_json(TextBuffer& out, const InstructionDiff& code) {
  Members{out}("old", code.before)("new", code.after)("hunks", code.hunks).close();
}

void append_json(TextBuffer& out, const TargetTotals& totals) {
  Members json(out);
  json("objects", totals.objects)("encoded_bytes", totals.encoded_bytes);
  json("kernels", totals.kernels)("code_bytes", totals.code_bytes).close();
}

namespace {

std::string_view status_of(Presence presence, std::string_view if_both) {
  return presence == Presence::Both ? if_both : presence == Presence::Added ? "added" : "removed";
}

class DiffWriter {
 public:
  DiffWriter(const Diff& diff, const Write& write) : diff_(diff), write_(write) {}

  void run(Count top) {
    Members json(out_);
    json("schema", json_schema)("summary", diff_.counts);
    append_side(json.key("old"), diff_.before);
    append_side(json.key("new"), diff_.after);
    append_lines(json.key("targets"), diff_.targets, &DiffWriter::append_target);
    const std::span<const KernelDiff> shown = first_of(diff_.kernels, top);
    append_lines(json.key("kernels"), shown, &DiffWriter::append_kernel);
    json("omitted", diff_.kernels.size() - shown.size()).close();
    write_((out_ << '\n').view());
  }

 private:
  template <typename Items, typename Append>
  void append_lines(TextBuffer& out, const Items& items, Append append) {
    append_json_lines(out, write_, items, std::bind_front(append, this));
  }

  void append_side(TextBuffer& out, const DiffSide& side) {
    Members json(out);
    json("size", side.size)("kernel_count", side.kernels);
    json("coverage", side.gaps.empty() ? Coverage::Complete : Coverage::Partial);
    json("limitations", side.gaps);
    append_lines(json.key("files"), side.files, &DiffWriter::append_file);
    json.close();
  }

  void append_file(const FileReport& file) {
    Members json(out_);
    add_file_outline(json, file)("kernel_count", file.kernels.size()).close();
  }

  void append_target(const TargetDiff& target) {
    const DiffCounts& counts = target.counts;
    const bool differs = counts.added + counts.removed + counts.changed > 0;
    Members json(out_);
    json("target", target.target)("kind", target.kind)("relocatable", target.relocatable);
    json("status", status_of(target.presence, differs ? "changed" : "unchanged"));
    json("uncertain", target.uncertain)("summary", counts);
    json("old", target.before)("new", target.after).close();
  }

  void append_kernel(const KernelDiff& each) {
    const Kernel& latest = latest_of(each, diff_);
    Members json(out_);
    json("status", status_of(each.presence, "changed")).name(latest.name);
    json("demangled", demangled(latest))("target", latest.target)("kind", latest.kind());
    json("representation", latest.representation)("relocatable", latest.relocatable);
    json("whole_target", each.whole_target)("uncertain", each.uncertain);
    json.key("changes") << '[';
    for (bool first = true; const FactChange& change : each.changes) {
      if (!std::exchange(first, false)) out_ << ", ";
      Members item(out_);
      item("field", change.fact)("direction", change.direction);
      add_value(item, "old", change.fact, change.before, diff_.before[*each.before]);
      add_value(item, "new", change.fact, change.after, latest);
      item.close();
    }
    out_ << ']';
    add_facts(json, "old", diff_.before, each.before);
    add_facts(json, "new", diff_.after, each.after);
    json("instructions", each.instructions);
    json.close();
  }

  void add_value(Members& json, std::string_view key, Fact fact, Count value,
                 const Kernel& kernel) {
    if (fact == Fact::Parameters || fact == Fact::HiddenParameters) {
      const std::vector<Parameter> list = parameters_of(kernel, fact == Fact::HiddenParameters);
      json(key, kernel.parameter_count ? &list : nullptr);
    } else if (fact == Fact::Signature) {
      json(key, demangled(kernel));
    } else if (fact == Fact::Occupancy) {
      json(key, kernel.occupancy);
    } else if (fact == Fact::Launch) {
      json(key, kernel.launch);
    } else if (fact == Fact::DynamicStack) {
      json(key, kernel.dynamic_stack);
    } else {
      json(key, value);
    }
  }

  static void add_facts(Members& outer, std::string_view key, const DiffSide& side,
                        const std::optional<KernelPlace>& place) {
    if (!place) return void(outer(key, Count()));
    const Kernel& kernel = side[*place];
    Members json(outer.key(key));
    json("path", side.files[place->file].path)("member", place->member)("id", kernel.id);
    json("object_id", kernel.object_id);
    json.name(kernel.name)("registers", kernel.registers)("shared_bytes", kernel.shared_bytes);
    json("private_bytes", kernel.private_bytes)("spills", kernel.spills);
    json("code_bytes", kernel.code_bytes)("parameter_count", kernel.parameter_count);
    json("parameter_bytes", kernel.parameter_bytes)("occupancy", kernel.occupancy);
    json("limitations", kernel.limitations).close();
  }

  std::string demangled(const Kernel& kernel) { return demangler_(stable_name(kernel.name).name); }

  const Diff& diff_;
  const Write& write_;
  TextBuffer out_;
  Demangler demangler_;
};

}  // namespace

void write_diff_json(const Diff& diff, Count top, const Write& write) {
  DiffWriter(diff, write).run(top);
}

}  // namespace tilework::inspect
