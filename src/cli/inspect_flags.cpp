#include "cli/inspect_flags.h"

#include "support/numbers.h"

namespace tilework::cli {
namespace {

/// CLI11 would read "-1" as the largest number, and "010" as 8.
template <typename Number>
CLI::Option* add_count(CLI::App& command, const std::string& flag, Number& into,
                       const std::string& help, bool is_size = false) {
  const auto parse = [&into, flag, is_size](const std::string& written) {
    std::string_view digits = written;
    const std::size_t unit =
        is_size && !digits.empty()
            ? std::string_view("KMGT").find(static_cast<char>(digits.back() & ~0x20))
            : std::string_view::npos;
    const std::size_t shift = unit == std::string_view::npos ? 0 : 10 * (unit + 1);
    if (shift > 0) digits.remove_suffix(1);
    const std::optional<std::uint64_t> number = parse_number<std::uint64_t>(digits);
    if (!number || *number > UINT64_MAX >> shift) {
      throw CLI::ValidationError(
          flag,
          "'" + written + "' is not " + (is_size ? "a size such as 4096, 512M or 8G" : "a count"));
    }
    into = *number << shift;
  };
  return command.add_option_function<std::string>(flag, parse, help)
      ->type_name(is_size ? "SIZE" : "N");
}

CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& into,
                      const std::string& type, const std::string& help) {
  return command.add_option(flag, into, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name(type + ",...");
}

void add_reading_flags(CLI::App& command, InspectArguments& arguments) {
  inspect::Options& options = arguments.options;
  command
      .add_option("files", arguments.files,
                  "Libraries, objects, archives, wheels, folders or bare GPU code")
      ->required()
      ->type_name("FILE");
  command
      .add_option("--expect-sha256", options.expected_sha256, "Refuse a file with another digest")
      ->type_name("HEX");
  command.add_option("--threads", options.threads, "Threads (default: one for each core)");

  command.option_defaults()->group("Filters");
  inspect::Filter& filter = options.filter;
  add_list(command, "--target", filter.targets, "T", "Such as sm_90, gfx90a or 'sm_1*'");
  command.add_option("--name", filter.name, "Kernels whose stored or demangled name has this")
      ->type_name("REGEX");
  add_list(command, "--kind", filter.kinds, "KIND", "Such as cubin, ptx or amdgpu");
  add_list(command, "--id", filter.ids, "ID", "Kernels, or objects with all that they hold");

  command.option_defaults()->group("Limits, for each file");
  inspect::Limits& limits = options.limits;
  add_count(command, "--max-object-bytes", limits.object_bytes,
            "One decoded payload (default: 512M)", true);
  add_count(command, "--max-decoded-bytes", limits.decoded_bytes,
            "All that is decoded (default: 3G + 100 times the file)", true);
  add_count(command, "--max-work", limits.work,
            "Bytes parsed and reported (default: 4G + 16 times the file)", true);
  add_count(command, "--max-objects", limits.objects,
            "Members, containers and payloads (default: 250000)");
  command.add_option("--max-depth", limits.depth,
                     "Archives and compressed containers inside each other (default: 8)");
}

template <typename Value, typename Choice>
void add_choice(CLI::App& command, Value& into,
                std::initializer_list<std::tuple<const char*, Choice, const char*>> choices) {
  std::vector<CLI::Option*> added;
  for (const auto& [flag, choice, help] : choices) {
    CLI::Option* option =
        command.add_flag_callback(flag, [&into, value = choice] { into = value; }, help);
    for (CLI::Option* other : added) option->excludes(other);
    added.push_back(option);
  }
}

}  // namespace

void add_inspect(CLI::App& app, InspectArguments& arguments) {
  using inspect::Format;
  using inspect::View;
  CLI::App& command = *app.add_subcommand("inspect", "List the NVIDIA and AMD GPU code in files");
  command.footer("Example: tilework inspect libcublas.so --target sm_90 --sort registers --top 10");
  inspect::Presentation& presentation = arguments.presentation;
  command.add_flag("--kernels", arguments.options.kernels,
                   "Open every payload, and list its kernels");
  command.add_flag("--functions", arguments.options.functions,
                   "List device functions among the kernels");
  command.add_flag("--hash", arguments.options.hash, "Give the SHA-256 of each file and payload");
  add_reading_flags(command, arguments);
  command.option_defaults()->group("Output");
  add_choice<std::optional<View>, View>(
      command, arguments.view,
      {{"--summary", View::Summary, "A row for each target, even with --kernels"},
       {"--objects", View::Objects, "A row for each container and payload"},
       {"--ptx", View::Ptx, "The text of each PTX payload"}});
  add_choice<Format, Format>(command, presentation.format,
                             {{"--json", Format::Json, "The whole report"},
                              {"--csv", Format::Csv, "Every field of each row"}});
  command
      .add_option("--sort", presentation.sort, "Numbers come largest first, unless :asc follows")
      ->type_name("FIELD");
  add_count(command, "--top", presentation.top, "Only this many rows");
  add_count(command, "--skip", presentation.skip, "Leave out this many rows first");
  add_list(command, "--fields", presentation.fields, "FIELD", "Only these columns");
  command.add_flag("--demangle", presentation.demangle, "Add demangled names to JSON and CSV");
  command.callback([&] { inspect_files(arguments); });
}

void add_extract(CLI::App& app, InspectArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("extract", "Write the cubins, PTX and code objects in files");
  command.footer("Example: tilework extract libcublas.so -o cubins --target sm_90 --kind cubin");
  command.add_option("-o,--output", arguments.folder, "The folder to write to")
      ->required()
      ->type_name("DIR");
  add_reading_flags(command, arguments);
  command.callback([&] { extract(arguments); });
}

}  // namespace tilework::cli
