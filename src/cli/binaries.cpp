#include "cli/binaries.h"

#include "cli/console.h"
#include "cli/progress.h"

namespace tilework::cli {

inspect::Options command_options() {
  return {.interrupt = &catch_interrupt(), .progress = progress_line()};
}

void add_files(Command& command, std::vector<std::filesystem::path>& files) {
  command
      .add_several("FILE", "", Flag::Takes::Many, files,
                   "Libraries, objects, archives, wheels, folders or bare GPU code")
      .required()
      .files();
}

void add_digest_flag(Command& command, inspect::Text& digest) {
  command.add_text("--expect-sha256", "HEX", digest, "Refuse a file with another digest");
}

void add_filter_flags(Command& command, inspect::Filter& filter) {
  command.group = filter_group;
  command.add_list("--target", "TARGET", filter.targets,
                   "Such as sm_90, gfx90a, 'sm_1*', or a card: H100");
  command
      .add_text("--name", "REGEX", filter.name, "Kernels whose stored or demangled name has this")
      .may_be_empty = true;
  command.add_list("--kind", "KIND", filter.kinds, "Such as cubin, ptx or amdgpu")
      .offer(choices().payload_kinds);
  command.add_list("--id", "ID", filter.ids, "Kernels, or objects with all that they hold");
}

void add_launch_flags(Command& command, inspect::Launch& launch) {
  command.group = "For occupancy";
  command.add_count("--block-size", launch.block_threads,
                    "Threads in a block, where a kernel does not require a size");
  command.add_size("--dynamic-shared", launch.dynamic_shared_bytes,
                   "Dynamic shared memory for each block (default: 0)");
}

void add_reading_flags(Command& command, inspect::Options& options) {
  command.group = Command::usual_group;
  command.add_count("--threads", options.threads, "Threads (default: one for each core)");
  command.group = "Limits, for each file";
  inspect::Limits& limits = options.limits;
  command.add_size("--max-object-bytes", limits.object_bytes,
                   "One decoded payload (default: 512M)");
  command.add_size("--max-decoded-bytes", limits.decoded_bytes,
                   "All that is decoded (default: 3G + 100 times the file), or piped (1G)");
  command.add_size("--max-work", limits.work,
                   "Bytes parsed and reported (default: 4G + 16 times the file)");
  command.add_count("--max-objects", limits.objects,
                    "Members, containers and payloads (default: 250000)");
  command.add_count("--max-depth", limits.depth,
                    "Archives and compressed containers inside each other (default: 8)");
}

}  // namespace tilework::cli
