#include <algorithm>
#include <map>
#include <set>

#include "inspect/formats/elf.h"
#include "inspect/formats/nvidia/fatbin.h"
#include "inspect/formats/nvidia/ptx.h"
#include "inspect/report/messages.h"
#include "inspect/report/traits.h"
#include "inspect/scan/outcome.h"
#include "support/drafts.h"
#include "support/files.h"
#include "support/syncing.h"

namespace tilework::inspect {
namespace {

constexpr std::size_t longest_piece = 60;

std::string_view extension_of(Kind kind) {
  switch (kind) {
    case Kind::Cubin: return "cubin";
    case Kind::Ptx: return "ptx";
    case Kind::CodeObject: return "hsaco";
    case Kind::TileIr: return "tilebc";
    case Kind::Bitcode: return "bc";
    case Kind::SpirV: return "spv";
    default: return "bin";
  }
}

/// Text from a file, made safe as part of a file's name on any system.
std::string tamed(std::string_view raw) {
  std::string name(raw.substr(0, longest_piece));
  for (char& c : name) {
    const bool plain = (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
    const bool inner_mark = &c != name.data() && (c == '.' || c == '-' || c == '+');
    if (!plain && !inner_mark) c = '_';
  }
  return name;
}

/// A fatbin pads a plain entry with zeros, and does not say how many.
std::string_view without_padding(const Object& object, std::string_view bytes,
                                 const Options& options) {
  if (object.kind == Kind::Ptx) return ptx_text(bytes);
  if (object.kind != Kind::Cubin || !is_fatbin_entry(object)) return bytes;
  std::uint64_t end = bytes.size();
  attempt([&] {
    Quota quota(options, bytes.size());
    end = Elf(Region(std::make_shared<Storage>(bytes), {.size = bytes.size()}, quota)).extent();
  });
  const bool is_padding = bytes.size() - end < fatbin_alignment &&
                          bytes.find_first_not_of('\0', end) == std::string_view::npos;
  return is_padding ? bytes.substr(0, end) : bytes;
}

/// Tells of selected payloads whose encoding is not known. Damage is an error already.
Text unwritten_in(const FileReport& file) {
  std::set<std::string_view> kinds;
  std::uint64_t count = 0;
  for (const Object& object : file.objects) {
    const bool is_closed =
        object.inspection == Inspection::Opaque ||
        (object.inspection == Inspection::Unsupported &&
         (object.kind == Kind::Unknown || object.compression == Compression::Unknown));
    if (!holds_gpu_code(object) || !is_closed) continue;
    kinds.insert(to_string(object.kind));
    ++count;
  }
  if (count == 0) return std::nullopt;
  return text("{} ({}) could not be decoded, and so not written; choose the others with {}",
              counted(count, "payload"), join(kinds, ", ", std::identity()), option_name("kind"));
}

}  // namespace

Outcome extract(Paths paths, const std::filesystem::path& folder, const Options& options,
                const std::function<void(const std::filesystem::path&)>& wrote) {
  if (folder.empty()) refuse("the output folder's name is empty");
  remove_abandoned_drafts(folder);
  OutcomeBuilder outcome(options.filter, false);
  std::map<std::string, int> uses;  // Of each stem, whatever its case.
  std::string stem;
  std::uint64_t written = 0;
  std::vector<Diagnostic> failures;
  const Visitor visitor{
      .begin =
          [&](const std::string& path) {
            stem = tamed(std::filesystem::path(path).filename().string());
            if (const int count = ++uses[to_upper(stem)]; count > 1) stem += text("~{}", count);
          },
      .payload =
          [&](const Object& object, std::string_view bytes) {
            std::string id = object.id;
            std::ranges::replace(id, '.', '-');
            const std::filesystem::path path =
                folder / text("{}@{}.{}.{}", stem, id, tamed(object.target.value_or("unknown")),
                              extension_of(object.kind));
            PendingFile file(path, PendingFile::Name::Generated);
            file.write(without_padding(object, bytes, options));
            file.commit();
            ++written;
            if (wrote) wrote(path);
          },
      .end =
          [&](FileReport&& file) {
            outcome.add(file);
            if (const Text missing = unwritten_in(file))
              failures.push_back({.message = *missing, .file = escaped(file.path)});
          }};
  visit_files(paths, options, visitor);
  if (written > 0 && !sync_folder(folder))
    fail_in_file(folder / "", "cannot write this folder: " + last_system_error());
  Outcome result = outcome.finish(written, written);
  result.failed |= !failures.empty();
  std::ranges::move(failures, std::back_inserter(result.diagnostics));
  return result;
}

}  // namespace tilework::inspect
