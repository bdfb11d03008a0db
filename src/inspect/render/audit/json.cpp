// The result of an audit as JSON.
#include "inspect/render/json.h"
#include "inspect/render/audit/writers.h"
#include "inspect/report/demangle.h"

namespace tilework::inspect::audit {

// append_json_value finds these by their argument, so they cannot be in an unnamed namespace.
static void append_json(TextBuffer& out, const OldestDriver& oldest) {
  Members{out}("cuda", oldest.cuda)("driver", oldest.driver)("because", oldest.because).close();
}

static void append_json(TextBuffer& out, const LibraryVerdict& library) {
  Members json(out);
  json("path", library.path)("member", library.member)("runs", library.runs)("cause",
                                                                             library.cause);
  json("native", library.native)("jit", library.jit)("unknown", library.unknown);
  json("failing", library.failing)("waived", library.waived)("optional", library.optional).close();
}

static void append_json(TextBuffer& out, const Verdict& verdict) {
  Members json(out);
  json("card", verdict.card)("target", verdict.target)("implied", verdict.implied);
  json("runs", verdict.runs)("native", verdict.native)("jit", verdict.jit);
  json("unknown", verdict.unknown)("failing", verdict.failing)("waived", verdict.waived);
  json("oldest_driver", verdict.oldest_driver)("optional", verdict.optional);
  json("libraries", verdict.libraries).close();
}

namespace {

void append_finding(TextBuffer& out, const Finding& finding, Demangler* demangler) {
  Members json(out);
  json("check", finding.check)("status", finding.status)("unknown", finding.gap);
  json("message", finding.message)("path", finding.path)("member", finding.member);
  json("object_id", finding.object_id)("kernel_id", finding.kernel_id);
  json.name(finding.name);
  if (demangler != nullptr) json("demangled", finding.name ? (*demangler)(*finding.name) : Text());
  json("target", finding.target)("value", finding.value)("limit", finding.limit);
  json("baseline", finding.baseline)("waiver", finding.waiver)("cause", finding.cause).close();
}

}  // namespace

void write_json(const Result& result, const Style& style, const Write& write) {
  TextBuffer out;
  Members json(out);
  json("schema", json_schema)("passed", result.passed());
  append_json_lines(json.key("files"), write, result.files, [&](const FileReport& file) {
    Members item(out);
    add_file_outline(item, file).close();
  });
  Members summary(json.key("summary"));
  for (const Status status : statuses) summary(to_string(status), result.count(status));
  summary.close();
  json("budgeted_kernels", result.budgeted_kernels)("targets", result.targets);
  json("notes", result.notes)("warnings", result.warnings);
  Demangler demangler;
  append_json_lines(json.key("findings"), write, result.findings, [&](const Finding& finding) {
    append_finding(out, finding, style.demangle ? &demangler : nullptr);
  });
  json.close();
  write((out << '\n').view());
}

}  // namespace tilework::inspect::audit
