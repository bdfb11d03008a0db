// A TFLite model is converted here. A PyTorch export goes to the Python package.
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/package.h"
#include "cli/programs.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/numbers.h"
#include "support/unicode.h"

namespace tilework::cli {
namespace {

void convert_tflite(const Conversion& asked) {
  if (asked.int8 || asked.integers_only || asked.min_cosine || !asked.calibration.empty())
    refuse(
        "{} is for PyTorch models; a TFLite model keeps the types that it has, so quantise it "
        "with the converter that made it",
        asked.int8            ? "--int8"
        : asked.integers_only ? "--integers-only"
        : asked.min_cosine    ? "--min-cosine"
                              : "--calibration");
  if (std::error_code error; equivalent(asked.model, asked.output, error))
    refuse("the output {} is the model itself; choose another name",
           printable(asked.output.string()));
  const TosaPorts ports = Program::load(asked.model, asked.target).to_tosa(asked.output);
  std::string summary;
  std::string beside;
  for (const auto* side : {&ports.inputs, &ports.outputs}) {
    for (const TosaPort& port : *side) {
      summary += text(
          "{:6} {}: {}[{}]{}\n", side == &ports.inputs ? "input" : "output", port.name, port.dtype,
          join_numbers(port.shape, ", "),
          port.scale ? text(", scale {:.6g}, zero point {}", *port.scale, port.zero_point) : "");
      if (port.scale) beside = text(" and {}.json", printable(asked.output.string()));
    }
  }
  note(text("{}Wrote {}{}", summary, printable(asked.output.string()), beside));
}

}  // namespace

Command define_convert(const Package* package) {
  const auto kept = std::make_shared<Conversion>();
  Command command{
      .name = "convert",
      .summary = "Convert a TFLite model, or a PyTorch one (in the Python package), to TOSA",
      .examples = {"tilework convert model.tflite -o model.tosa",
                   "tilework convert model.pt2 -o model.tosa --int8 --calibration images.npy"},
      .remark =
          "The scales and zero points of quantised inputs and outputs go in FILE.json, where "
          "`tilework run` finds them."};
  command
      .add_text("MODEL", "", kept->model, "A .tflite file, or a .pt2 file from torch.export.save")
      .required()
      .files();
  command.add_text("--output", "FILE", kept->output, "The file to write")
      .also("-o")
      .required()
      .files();
  add_tflite_flags(command, kept->target);
  command.add_switch("--int8", kept->int8, "Quantise a float PyTorch model");
  command
      .add_several("--calibration", "FILE", Flag::Takes::Many, kept->calibration,
                   "Typical inputs for --int8, with the samples along the first axis: a .npy for "
                   "each input in order, or one .npz with the inputs' names")
      .files();
  command.add({"--min-cosine", "NUMBER",
               "How near --int8 must stay to the float model (default: 0.99)", Flag::Takes::One,
               [kept](const std::string& given) {
                 kept->min_cosine = parse_number<double>(given);
                 if (!kept->min_cosine) fail("'{}' is not a number", excerpt_of(given));
               }});
  command.add_switch("--integers-only", kept->integers_only,
                     "With --int8, leave no layer in floats");
  command.action = [package, kept] {
    if (is_coreml_path(kept->output))
      refuse("convert writes TOSA; for Core ML, use `tilework compile`");
    if (read_magic(kept->model, 8).ends_with("TFL3")) return convert_tflite(*kept);
    if (package != nullptr) return package->convert(*kept);
    // The package would not mend a damaged one.
    if (kept->model.extension() == ".tflite") return convert_tflite(*kept);
    throw Error(text("{} is no TFLite model, and converting from PyTorch is part of the Python "
                     "package and not of this program; {}, and use the `tilework` that it brings",
                     printable(kept->model.string()), how_to_get_package),
                ErrorKind::Unavailable);
  };
  return command;
}

}  // namespace tilework::cli
