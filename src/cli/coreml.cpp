#include "cli/coreml.h"

#include <charconv>
#include <cmath>
#include <sstream>

#include "cli/console.h"
#include "cli/programs.h"
#include "support/encoding.h"
#include "support/error.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/unicode.h"

namespace tilework::cli {
namespace {

constexpr std::size_t most_label_bytes = std::size_t{64} << 20;
constexpr std::size_t most_named_layers = 4;

/// It may be a fraction, such as 1/255.
double read_real(const std::string& written) {
  if (const std::size_t slash = written.rfind('/'); slash != std::string::npos)
    return read_real(written.substr(0, slash)) / read_real(written.substr(slash + 1));
  double value = 0;
  const char* end = written.data() + written.size();
  const auto [stop, error] = std::from_chars(written.data(), end, value);
  if (error != std::errc() || stop != end) refuse("'{}' is not a number", printable(written));
  return value;
}

/// One on each line that is not blank.
std::vector<std::string> read_labels(const std::filesystem::path& path) {
  std::istringstream lines(decoded_text(read_file(path, most_label_bytes), path));
  std::vector<std::string> labels;
  for (std::string line; std::getline(lines, line);) {
    const std::size_t first = line.find_first_not_of(" \t\r");
    if (first == std::string::npos) continue;
    labels.push_back(line.substr(first, line.find_last_not_of(" \t\r") + 1 - first));
    if (!is_utf8(line))
      fail_in_file(path, text("the label '{}' is not UTF-8", printable(labels.back())));
  }
  if (labels.empty()) fail_in_file(path, "this file has no labels");
  return labels;
}

void describe_accuracy(const CoreMlReport& made, bool is_seeded) {
  note(text(
      "Against the graph, on {}{}:",
      count_of(static_cast<std::int64_t>(made.samples), is_seeded ? "seeded sample" : "sample"),
      is_seeded ? " (give real ones with --samples)" : ""));
  for (const CoreMlLoss& each : made.outputs) {
    note(text("  {}: largest error {:.3g}, signal-to-noise {:.1f} dB{}", printable(each.name),
              each.max_error, each.snr,
              each.top1 ? text(", top-1 agreement {:.1f}%", 100 * *each.top1) : ""));
  }
  if (!made.layers.empty()) note("The layers that add most noise, with the ratio after each:");
  for (const CoreMlLoss& each : made.layers)
    note(text("  {:6.1f} dB  {}", each.snr, printable(each.name)));
  const std::vector<std::string>& wide = made.fp32_layers;
  if (made.tier == "fp32")
    note("Core ML never runs fp32 on the Neural Engine; --precision fp16 allows it");
  if (wide.empty()) return;
  const std::size_t named = std::min(wide.size(), most_named_layers);
  note(text("Kept in fp32, and so off the Neural Engine: {}{}",
            join(std::span(wide).first(named), ", ",
                 [](const std::string& name) { return printable(name); }),
            wide.size() > named ? text(" and {} more", wide.size() - named) : ""));
}

void summarize(const CoreMlReport& made, const std::string& path, bool is_seeded) {
  note(text("Wrote {}: {} tier, {}, {} bytes, for macOS {} or later", path, made.tier,
            count_of(static_cast<std::int64_t>(made.operations), "operation"), made.bytes,
            made.min_macos));
  if (!made.range_warnings.empty()) {
    note(text("Not proved safe in fp32: integers may pass 2^24 in {}",
              count_of(std::ssize(made.range_warnings), "place")));
  } else if (made.samples == 0) {
    note(text("{} safe in fp32",
              made.is_exact ? "Its integers are proved" : "Any integers in it are proved"));
  }
  if (made.samples > 0) describe_accuracy(made, is_seeded);
  if (made.is_exact) note("The exact tier is meant for Core ML's CPU unit, so select CPU only");
  note("Tilework's Core ML models have not been run on Apple hardware");
}

void add_tier_flags(Command& command, CoreMlArguments& arguments) {
  CoreMlOptions& options = arguments.options;
  command.group = "For Core ML";
  command
      .add_text("--precision", "NAME", options.precision,
                "exact, fp32, fp16 or int8 (default: the graph's own arithmetic)")
      .offer({"exact", "fp32", "fp16", "int8"});
  command
      .add_several(
          "--samples", "FILE", Flag::Takes::OneEach, arguments.samples,
          "Inputs to measure the error on, stacked in an .npy or an .npz (default: seeded)")
      .files();
  command.add({"--max-error", "NUMBER", "Write nothing if an output is further off than this",
               Flag::Takes::One,
               [&](const std::string& given) { options.max_error = read_real(given); }});
  command
      .add_count("--min-macos", options.min_macos,
                 "The oldest system to run on: 14, 15 or 26; before 26, int8 inputs and outputs "
                 "are int32")
      .offer({"14", "15", "26"});
  command.add_switch("--exact", options.exact, "Refuse a graph with any float");
  command.add_choice<bool>(
      options.strict,
      {{"--strict", true, "Refuse integers past 2^24 that fp32 may spoil (the default)"},
       {"--no-strict", false, "Only warn of them"}});
  command
      .add_text("--test-kit", "DIR", options.test_kit,
                "Also write a folder with which one command checks the model on a Mac")
      .folders();
}

void add_app_flags(Command& command, CoreMlArguments& arguments) {
  CoreMlOptions& options = arguments.options;
  const auto add_numbers = [&](const char* flag, std::vector<double>& into, const char* help) {
    command.add({flag, "NUMBER", help, Flag::Takes::List,
                 [&into](const std::string& given) { into.push_back(read_real(given)); }});
  };
  command.group = "For an app";
  command.add_switch("--float-ports", options.float_ports,
                     "Take and give floats, with the scales inside");
  command.add_text("--image", "NAME", options.image, "Take an image: rgb, bgr or gray")
      .offer({"rgb", "bgr", "gray"});
  add_numbers("--image-scale", options.image_scale,
              "What its pixels are multiplied by, such as 1/255");
  add_numbers("--image-bias", options.image_bias, "What is then added");
  command
      .add_text("--labels", "FILE", arguments.labels,
                "Make a classifier, with a label on each line")
      .files();
  command.add({"--batch-sizes", "N", "Take batches of these sizes", Flag::Takes::List,
               [&](const std::string& given) {
                 options.batch_sizes.push_back(static_cast<int>(read_count(given, INT32_MAX)));
               }});
  command.add_text("--description", "TEXT", options.description, "What the model does");
  command.add_text("--author", "TEXT", options.author, "Who made it");
  command.add_text("--license", "TEXT", options.license, "Its licence");
  command.add_text("--model-version", "TEXT", options.model_version, "Its version");
}

}  // namespace

void add_coreml_flags(Command& command, CoreMlArguments& arguments) {
  const std::size_t first = command.flags.size();
  add_tier_flags(command, arguments);
  add_app_flags(command, arguments);
  for (std::size_t i = first; i < command.flags.size(); ++i) {
    Flag& flag = command.flags[i];
    flag.store = [&arguments, name = flag.name, store = flag.store](const std::string& value) {
      arguments.given.push_back(name);
      store(value);
    };
  }
}

void compile_coreml(const Program& program, const CoreMlArguments& arguments,
                    const std::string& path, const std::optional<std::string>& meta_path) {
  CoreMlOptions options = arguments.options;
  options.interrupt = &catch_interrupt();
  if (arguments.labels) options.labels = read_labels(*arguments.labels);
  if (!arguments.samples.empty()) options.samples = program.read_inputs(arguments.samples, report);
  // Opened first, so that a place which cannot be written leaves the old model.
  std::optional<PendingFile> meta;
  if (meta_path) {
    require_outside(*meta_path, path);
    if (options.test_kit) require_outside(*meta_path, *options.test_kit);
    meta.emplace(*meta_path);
  }
  const CoreMlReport made = program.to_coreml(path, options);
  if (meta) {
    meta->write(made.metadata);
    meta->commit();
  }
  for (const Diagnostic& warning : made.range_warnings) report(warning);
  for (const Diagnostic& warning : made.other_warnings) report(warning);
  summarize(made, path, options.samples.empty());
  if (options.test_kit)
    note(text("To check it on a Mac: python3 {}", (*options.test_kit / "check.py").string()));
}

}  // namespace tilework::cli
