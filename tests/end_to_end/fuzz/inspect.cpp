// libFuzzer targets for the inspector. TILEWORK_FUZZ_TARGET picks one; seeds.py
// makes a corpus for each. Besides not crashing, a report must cite only bytes that exist, and be
// valid JSON.
#include "tilework/inspect.h"

#include <map>
#include <nlohmann/json.hpp>

#include "fuzzing.h"
#include "inspect/formats/amd/metadata.h"
#include "inspect/render/csv.h"
#include "inspect/render/json.h"
#include "support/files.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

const Options options{
    .kernels = true,
    .functions = true,
    .fingerprints = true,
    .limits = {.object_bytes = 4 << 20, .decoded_bytes = 8 << 20, .work = 64 << 20},
    .threads = 1};

void check_locations(const FileReport& file) {
  std::map<Text, std::uint64_t> sizes{{std::nullopt, *file.size}};
  for (const Object& object : file.objects)
    require(sizes.emplace(object.id, object.decoded_size.value_or(0)).second);
  const auto check = [&](const Location& location) {
    require(fits(location.offset, location.size, sizes.at(location.container_id)));
  };
  for (const Object& object : file.objects) check(object.location);
  for (const Kernel& kernel : file.kernels) {
    check(kernel.location);
    for (const FactSource& source : kernel.sources) check(source.location);
    require(kernel.parameter_count.value_or(0) == kernel.parameters.size());
  }
  require(file.errors.empty() || file.coverage == Coverage::Partial);
}

void check_output(const FileReport& file) {
  Demangler demangler;
  std::vector<const Column*> columns;
  for (const Column& column : columns_of(View::Kernels)) columns.push_back(&column);
  for (const Kernel& kernel :
       std::span(file.kernels).first(std::min<std::size_t>(file.kernels.size(), 2))) {
    TextBuffer json;
    append_json(json, kernel, &demangler);
    require(nlohmann::json::accept(json.view()));
    TextBuffer csv;
    append_csv_row(csv, {file.path, demangler, &kernel}, columns);
    require(escaped(csv.view(), "\n") == csv.view() && csv.view().find('\n') == csv.size() - 1);
  }
}

void fuzz_file(std::string_view input) {
  const FileReport file = read_bytes(input, options);
  check_locations(file);
  check_output(file);
}

template <auto parse>
void fuzz_metadata(std::string_view input) {
  Quota quota(options, 0);
  attempt([&] {
    const Metadata metadata = parse(Bytes(input), quota);
    for (const auto& [key, value] : metadata.root().entries())
      require(fits(value.bytes().origin(), value.bytes().size(), input.size()));
  });
}

void fuzz_name(std::string_view input) {
  const std::string shown = escaped(demangle(input));
  require(is_utf8(shown) && display_width(shortened(shown, 20)) <= 20);
}

using Target = void (*)(std::string_view);

/// The targets for whole files differ only in their corpus.
Target chosen_target() {
  const std::string name = environment("TILEWORK_FUZZ_TARGET").value_or("");
  if (name == "msgpack") return fuzz_metadata<parse_msgpack>;
  if (name == "yaml") return fuzz_metadata<parse_yaml>;
  return name == "names" ? fuzz_name : fuzz_file;
}

}  // namespace
}  // namespace tilework::inspect

void tilework::fuzz(std::string_view input) {
  static const auto target = inspect::chosen_target();
  target(input);
}
