// What inspecting a binary finds. docs/inspect.md describes each field. An empty optional is a fact
// that the file does not give, and text is as the file stores it, which need not be UTF-8.
// JSON has the same names, but lacks `from_folder`, `other_members`, `milestones` and
// `fingerprint` and `dependencies`.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace tilework::inspect {

using Count = std::optional<std::uint64_t>;
using Text = std::optional<std::string>;

/// The name lives as long as the pointer through which this was reached.
struct Section {
  std::uint32_t index = 0;
  std::optional<std::string_view> name;
};

struct Location {
  Text container_id;  ///< The object in whose decoded bytes the offset counts. Unset: the file.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::shared_ptr<const Section> section;  ///< The innermost one that is known, if any.
};

enum class Kind : std::uint8_t {
  Member,
  Section,
  Fatbin,
  FatbinGroup,
  Bundle,
  OffloadBinary,
  Kpack,
  Stream,  ///< Compressed bytes: a whole file, or a part of one.
  // The rest are payloads: they hold no other object.
  Cubin,
  Ptx,
  LtoIr,
  TileIr,
  CodeObject,
  Bitcode,
  SpirV,
  Host,
  Unknown,
};
constexpr bool is_payload(Kind kind) { return kind >= Kind::Cubin; }

enum class Compression : std::uint8_t {
  None,
  Zstd,
  Lz4,  ///< One raw block.
  Zlib,
  Deflate,
  Gzip,
  Xz,
  Lzma,
  Bzip2,
  Lz4Frame,
  Sparse,  ///< A member of a tar archive, without its holes.
  Unknown,
};

enum class Inspection : std::uint8_t {
  Inventory,  ///< Listed from its header, and not opened.
  Complete,
  Partial,
  NotSelected,
  Opaque,
  Unsupported,
  Malformed,
  Capacity,  ///< Past a limit.
};

enum class Coverage : std::uint8_t { Complete, Partial };

/// How the target in an object's header compares with the one in its payload.
enum class Consistency : std::uint8_t {
  Unexamined,
  SingleSource,
  Consistent,
  BaseOnly,
  Conflict,
  Unknown,
};

struct Note {
  std::string owner;
  std::uint32_t type = 0;
  Location location;
};

struct PalStage {
  std::string stage;
  Text entry_point;
  Text symbol;
  Count sgpr, vgpr, agpr, wavefront_size, shared_bytes, private_bytes;
  Location location;
};

struct PalShader {
  std::string name;
  std::vector<std::string> hardware_stages;
};

struct PalPipeline {
  Text name, type, api;
  std::vector<PalShader> shaders;
  std::vector<PalStage> stages;
};

/// What a cubin or a code object says of itself.
struct ElfFacts {
  std::uint8_t os_abi = 0;
  std::uint8_t abi_version = 0;
  std::uint32_t flags = 0;
  Location header;
  Text toolkit;
  Text metadata_version;
  std::vector<Note> notes;
  std::vector<PalPipeline> pipelines;
};

/// A point in a compressed stream: this many stored bytes give that many decoded ones.
struct Milestone {
  std::uint64_t stored = 0;
  std::uint64_t decoded = 0;
};

struct Object {
  std::string id;
  Text parent_id;
  Kind kind = Kind::Unknown;
  Compression compression = Compression::None;
  Inspection inspection = Inspection::Inventory;
  Coverage coverage = Coverage::Complete;
  Consistency target_consistency = Consistency::Unexamined;
  bool relocatable = false;  ///< Not yet linked, or in a section of inputs to a linker.
  Text name;                 ///< Of the member, the section or the source file.
  Text format;               ///< Of what a member or a stream holds, as for a file.
  Text target;
  Text payload_target;
  Text version;
  Text options;
  Text bundle_id;
  Text sha256;  ///< Of the decoded bytes.
  Count raw_kind, raw_flags, compression_id;
  Count decoded_size;
  Count kernel_count, function_count;
  Location location;  ///< The stored bytes, so its size is the encoded size.
  std::optional<Location> metadata_location;
  std::shared_ptr<const ElfFacts> elf;
  std::vector<Milestone> milestones;  ///< Of a compressed container that has been decoded.
  std::vector<std::string> limitations;
};

enum class Representation : std::uint8_t { CudaElfMetadata, AmdgpuMetadata, Ptx, TileIr };

struct Parameter {
  std::uint32_t ordinal = 0;
  bool hidden = false;  ///< Passed by the runtime and not by the caller.
  Count offset, size;
  Text name, type;
};

struct VirtualRegisters {
  std::string type;
  std::uint64_t count = 0;
};

struct Registers {
  Count physical;
  Count sgpr, vgpr, agpr;
  Count allocated_vgpr;  ///< What an AMD kernel's descriptor asks for, AGPRs included.
  Count limit;
  std::optional<std::vector<VirtualRegisters>> virtual_counts;
};

using Extent = std::optional<std::array<std::uint32_t, 3>>;

struct LaunchBounds {
  Count max_threads;
  Count min_blocks;
  Extent required_block;
  Extent cluster;
  Count max_cluster_blocks;
  bool explicit_cluster = false;
  Count wavefront_size;
  std::optional<bool> wgp_mode;  ///< On RDNA: a workgroup may spread over two compute units.
};

/// How much of one multiprocessor a kernel can keep busy.
struct Occupancy {
  enum class Limit : std::uint8_t {
    Warps,
    Blocks,
    Registers,
    ScalarRegisters,
    Shared,
    Barriers,
    Bound,  ///< The block is larger than the kernel's launch bound.
  };
  /// Where the block's size came from.
  enum class Basis : std::uint8_t { Required, Given, Bound, Best };

  std::uint32_t warps = 0;      ///< Resident on an SM. On AMD, waves on a SIMD.
  std::uint32_t max_warps = 0;  ///< What the hardware holds, counted in the same way.
  std::uint32_t blocks = 0;     ///< Resident on an SM, a compute unit or a WGP.
  std::uint32_t block_threads = 0;
  std::uint64_t dynamic_shared_bytes = 0;
  Basis basis = Basis::Best;
  Limit limited_by = Limit::Warps;

  /// Rounded to the nearest.
  std::uint32_t percent() const { return (100 * warps + max_warps / 2) / max_warps; }
};

/// The bytes that one fact came from.
struct FactSource {
  std::string_view fact;  ///< A constant, such as "registers".
  Location location;
};

struct Kernel {
  std::string id;
  std::string object_id;
  Text target;
  Representation representation = Representation::CudaElfMetadata;
  bool entry = true;  ///< False for a device function.
  bool relocatable = false;
  std::string name;
  Text symbol;
  Count parameter_count, parameter_bytes;
  std::vector<Parameter> parameters;
  Registers registers;
  Count shared_bytes, shared_reserved_bytes;
  Count launch_shared_bytes;  ///< Dynamic shared memory, where Triton's metadata states it.
  Count private_bytes, frame_bytes;
  std::optional<bool> dynamic_stack;
  Count code_bytes, constant_bytes;
  Count spills, sgpr_spills, vgpr_spills;
  Count barriers;
  LaunchBounds launch;
  std::optional<Occupancy> occupancy;
  Count fingerprint;  ///< A hash of its code that is the same under any name, if one was asked for.
  Count dependencies;  ///< Likewise, of the device functions and the data that it may use.
  Location location;
  std::vector<FactSource> sources;
  /// Each starts with the fields that it is about, and a colon.
  std::vector<std::string> limitations;

  /// Null if the fact is unknown, or is known from the absence of a record.
  const Location* source(std::string_view fact) const;
  /// Of the payload that holds it.
  Kind kind() const;
  /// What limits occupancy on either vendor's GPU: the physical registers, or else the VGPRs.
  Count main_registers() const { return registers.physical ? registers.physical : registers.vgpr; }
};

/// Damage, or a limit that was reached.
struct Problem {
  Text object_id;
  std::string message;
  Text container_id;
  Count offset;       ///< In that container.
  Count file_offset;  ///< The same, or where the compressed data that holds it starts.
};

struct TargetSummary {
  Text target;
  bool relocatable = false;  ///< Such objects are counted apart.
  std::uint64_t objects = 0;
  std::vector<std::pair<Kind, std::uint64_t>> kinds;
  Count kernels;
  Coverage kernel_coverage = Coverage::Complete;
  std::uint64_t encoded_bytes = 0;
  Count decoded_bytes = 0;  ///< Unknown if any of the objects is damaged.
};

struct Discovery {
  Coverage coverage = Coverage::Complete;
  std::uint64_t examined_sections = 0;
  std::uint64_t unnamed_sections = 0;
  std::uint64_t searched_bytes = 0;
};

struct FileReport {
  std::string path;
  bool from_folder = false;  ///< Found in a folder, and not named by the caller.
  Count size;
  Text format;
  Text sha256;
  std::uint64_t bytes_read = 0;
  Coverage coverage = Coverage::Complete;
  Discovery discovery;
  std::vector<std::string> limitations;
  std::vector<Problem> errors;
  std::vector<TargetSummary> targets;
  std::vector<Object> objects;  ///< Each container comes before what it holds.
  /// Members and streams that hold no GPU code, and hosts' debug sections. They have no id. Those
  /// sections are NotSelected, as is a member that a later layer of an image deletes or replaces.
  std::vector<Object> other_members;
  std::vector<Kernel> kernels;
};

/// The words that reports use.
std::string_view to_string(Kind kind);
std::string_view to_string(Compression compression);
std::string_view to_string(Inspection inspection);
std::string_view to_string(Coverage coverage);
std::string_view to_string(Consistency consistency);
std::string_view to_string(Representation representation);
std::string_view to_string(Occupancy::Limit limit);
std::string_view to_string(Occupancy::Basis basis);

}  // namespace tilework::inspect
#pragma GCC visibility pop
