// Every field of a report, once. JSON, columns and the reading of saved reports all follow this.
#pragma once

#include <tuple>

#include "tilework/report.h"

namespace tilework::inspect {

inline constexpr int json_schema = 1;

enum class InJson : std::uint8_t {
  Always,
  /// Reports are stored data, so a field that is added to the schema may be missing from one.
  Added,
  Derived,  ///< It is written, and worked out again when a report is read.
  Never,    ///< It is only a column.
};

struct FieldOptions {
  InJson json = InJson::Always;
  const char* column = nullptr;  ///< Its name there, if that differs. Empty: it has no column.
  std::string_view heading;      ///< In a table, if it is not the name.
  std::string_view alias;        ///< Another name that is accepted.
  std::string_view unit;         ///< Follows each number in a table.
};

/// `get` is a member, or a function of the record.
template <typename Get>
struct Field {
  std::string_view name;
  Get get;
  FieldOptions options = {};
};
template <typename Get>
Field(const char*, Get, FieldOptions = {}) -> Field<Get>;

/// A FactSource does not own its name, so one that is read back points at one of these.
inline constexpr auto sourced_facts = std::to_array<std::string_view>(
    {"parameters",     "parameter_bytes", "registers",      "sgpr",        "agpr",
     "register_limit", "shared",          "private",        "frame",       "code",
     "constant",       "spills",          "sgpr_spills",    "vgpr_spills", "barriers",
     "max_threads",    "min_blocks",      "required_block", "cluster",     "max_cluster_blocks",
     "wavefront_size", "allocated_vgpr",  "wgp_mode"});

inline Count section_index(const Location& at) {
  return at.section ? Count(at.section->index) : std::nullopt;
}
inline std::optional<std::string_view> section_name(const Location& at) {
  return at.section ? at.section->name : std::nullopt;
}

template <typename Record>
inline constexpr std::tuple<> fields_of;

#define FIELDS(Record, ...)                      \
  template <>                                    \
  inline constexpr auto fields_of<Record> = [] { \
    using R = Record;                            \
    using enum InJson;                           \
    return std::tuple{__VA_ARGS__};              \
  }();
#define F(member, ...) Field(#member, &R::member, FieldOptions{__VA_ARGS__})

// clang-format off
FIELDS(Location, F(container_id), F(offset), F(size),
       Field("section_index", section_index, {Derived}), Field("section_name", section_name, {Derived}))
FIELDS(Parameter, F(ordinal), F(name), F(offset), F(size), F(type), F(hidden))
FIELDS(VirtualRegisters, F(type), F(count))
FIELDS(Registers, F(physical, .column = ""), F(sgpr), F(vgpr), F(agpr), F(allocated_vgpr, Added),
       F(limit, .column = "register_limit"), Field("virtual", &R::virtual_counts, {.column = "virtual_registers"}))
FIELDS(LaunchBounds, F(max_threads), F(min_blocks), F(required_block), F(cluster), F(max_cluster_blocks),
       F(explicit_cluster), F(wavefront_size), F(wgp_mode, Added))
FIELDS(Occupancy, F(percent, Derived, "occupancy", "occ", "", "%"), F(limited_by, .heading = "limit"),
       F(warps), F(max_warps), F(blocks), F(block_threads), F(basis, .column = "block_basis", .heading = "basis"),
       F(dynamic_shared_bytes))
FIELDS(Kernel, F(id), F(object_id), F(target), F(kind, Never), F(representation), F(entry),
       F(relocatable, .heading = "reloc"), F(name), F(symbol),
       F(main_registers, Never, "registers", "regs", "regs"), F(registers),
       F(shared_bytes, .heading = "shared", .alias = "shared"), F(shared_reserved_bytes),
       F(private_bytes, .heading = "stack", .alias = "private"), F(frame_bytes), F(dynamic_stack),
       F(spills), F(sgpr_spills), F(vgpr_spills), F(code_bytes, .heading = "code", .alias = "size"),
       F(constant_bytes), F(barriers), F(launch), F(occupancy, Derived),
       F(parameter_count, .heading = "params"), F(parameter_bytes), F(parameters),
       F(location), F(sources), F(limitations), F(launch_shared_bytes, Added, nullptr, "dynamic"))
FIELDS(Note, F(owner), F(type), F(location))
FIELDS(PalShader, F(name), F(hardware_stages))
FIELDS(PalStage, F(stage), F(entry_point), F(symbol), F(sgpr), F(vgpr), F(agpr), F(wavefront_size),
       F(shared_bytes), F(private_bytes), F(location))
FIELDS(PalPipeline, F(name), F(type), F(api), F(shaders), F(stages))
FIELDS(ElfFacts, F(os_abi), F(abi_version), F(flags), F(header), F(toolkit), F(metadata_version), F(notes), F(pipelines))
FIELDS(Object, F(id), F(parent_id), F(kind), F(name), F(target), F(payload_target), F(target_consistency),
       F(relocatable, .heading = "reloc"), F(version), F(options), F(bundle_id),
       F(compression, .heading = "codec"), F(compression_id),
       Field("encoded_size", +[](const R& r) { return r.location.size; }, {Derived, nullptr, "stored", "size"}),
       F(decoded_size, .heading = "decoded"), F(sha256), F(raw_kind), F(raw_flags),
       F(kernel_count, .heading = "kernels"), F(function_count), F(elf),
       Field("section", +[](const R& r) { return section_name(r.location); }, {Never}),
       F(location), F(metadata_location), F(inspection), F(coverage), F(limitations), F(format, Added))
FIELDS(Problem, F(object_id), F(message), F(container_id), F(offset), F(file_offset))
FIELDS(Discovery, F(coverage), F(examined_sections), F(unnamed_sections), F(searched_bytes))
FIELDS(TargetSummary, F(target), F(relocatable, .heading = "reloc"), F(objects), F(kinds), F(kernels),
       F(kernel_coverage), F(encoded_bytes, .heading = "stored", .alias = "size"), F(decoded_bytes, .heading = "decoded"))
// Its path and its lists are written as they come, before these.
FIELDS(FileReport, F(size), F(format), F(sha256), F(bytes_read), F(coverage), F(discovery), F(limitations), F(errors))
// clang-format on

#undef F
#undef FIELDS

template <typename Value>
concept has_fields = std::tuple_size_v<decltype(fields_of<Value>)> > 0;

/// JSON cannot hold every name exactly, so such a name is given again as `name_hex`.
template <typename Record>
concept has_exact_name = std::same_as<Record, Kernel> || std::same_as<Record, Object>;

template <typename Record, typename Visit>
void each_field(const Visit& visit) {
  std::apply([&](const auto&... fields) { (visit(fields), ...); }, fields_of<Record>);
}

}  // namespace tilework::inspect
