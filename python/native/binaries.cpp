// The commands for binaries. Each takes a dict of options, and gives what the command prints.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "running.h"
#include "support/error.h"
#include "support/sizes.h"
#include "tilework/tilework.h"

namespace tilework::python {
namespace {

using Path = std::filesystem::path;
using Words = std::vector<std::string>;

/// An option that is absent or None leaves its value alone.
class Given {
 public:
  explicit Given(nb::dict options) : options_(std::move(options)) {}

  template <typename Value>
  void read(const char* name, Value& into) const {
    const nb::object value = options_.get(name, nb::none());
    if (value.is_none() || nb::try_cast(value, into)) return;
    throw Error(text("{} cannot be {}", name, nb::repr(value).c_str()), ErrorKind::Usage);
  }

  template <typename Value>
  Value get(const char* name) const {
    Value value{};
    read(name, value);
    return value;
  }

  /// A number of bytes, or text such as "48K".
  template <typename Value>
  void read_size(const char* name, Value& into) const {
    std::string written;
    const bool is_text = nb::try_cast(options_.get(name, nb::none()), written);
    const inspect::Count size = is_text ? parse_size(written) : std::nullopt;
    if (!size) return read(name, into);
    const std::uint64_t bytes = *size;
    into = bytes;
  }

  inspect::Options reading() const {
    inspect::Options options;
    read("kernels", options.kernels);
    read("hash", options.hash);
    read("targets", options.filter.targets);
    read("kinds", options.filter.kinds);
    read("name", options.filter.name);
    read("block_size", options.launch.block_threads);
    read_size("dynamic_shared", options.launch.dynamic_shared_bytes);
    read("threads", options.threads);
    read_size("max_object_bytes", options.limits.object_bytes);
    read_size("max_decoded_bytes", options.limits.decoded_bytes);
    read_size("max_work", options.limits.work);
    read("max_objects", options.limits.objects);
    read("max_depth", options.limits.depth);
    return options;
  }

 private:
  nb::dict options_;
};

/// The output, the errors and the warnings.
template <typename Work>
nb::tuple perform(const Given& given, const Work& work) {
  inspect::Options options = given.reading();
  std::string output;
  inspect::Outcome outcome;
  {
    const Detached detached;
    options.interrupt = detached.interrupt();
    outcome = work(options, [&](std::string_view piece) { output += piece; });
  }
  nb::list errors;
  nb::list warnings;
  for (const Diagnostic& diagnostic : outcome.diagnostics)
    (diagnostic.severity == Severity::Error ? errors : warnings)
        .append(to_str(to_string(diagnostic)));
  return nb::make_tuple(nb::bytes(output.data(), output.size()), errors, warnings);
}

nb::tuple inspect_files(const std::vector<Path>& paths, nb::dict options) {
  return perform(Given(std::move(options)), [&](const inspect::Options& reading,
                                                const inspect::Write& write) {
    const inspect::View view = reading.kernels ? inspect::View::Kernels : inspect::View::Objects;
    return inspect::write_report(paths, reading, {.view = view, .format = inspect::Format::Json},
                                 write);
  });
}

nb::tuple size(const std::vector<Path>& paths, nb::dict options) {
  const Given given(std::move(options));
  inspect::SizePresentation presentation{.json = true, .top = given.get<inspect::Count>("top")};
  for (const std::string& word : given.get<Words>("by"))
    presentation.by.push_back(inspect::grouping_named(word));
  inspect::SizeOptions asked;
  if (const auto word = given.get<inspect::Text>("compress_modes"))
    asked.compress_modes = inspect::recompression_named(*word);
  const auto html = given.get<std::optional<Path>>("html");
  asked.keep_kernels = html.has_value();
  return perform(given, [&](const inspect::Options& reading, const inspect::Write& write) {
    const inspect::SizeReport report = inspect::measure_size(paths, reading, asked);
    const bool stopped = is_interrupted(reading.interrupt);
    if (html && !stopped) inspect::save_html(report, presentation.by, *html);
    inspect::write_size(report, presentation, write);
    return inspect::outcome_of(report.files);
  });
}

nb::tuple diff(const std::vector<Path>& before, const std::vector<Path>& after, nb::dict options) {
  using inspect::DiffFormat;
  const Given given(std::move(options));
  const inspect::DiffPresentation presentation{
      .format = given.get<bool>("markdown") ? DiffFormat::Markdown : DiffFormat::Json,
      .top = given.get<inspect::Count>("top")};
  const inspect::DiffOptions asked{.allow_partial = given.get<bool>("allow_partial"),
                                   .instructions = given.get<bool>("instructions"),
                                   .most_disassembled = presentation.top};
  return perform(given, [&](const inspect::Options& reading, const inspect::Write& write) {
    const inspect::Diff found = inspect::diff_files(before, after, reading, asked);
    if (found.outcome.failed) throw Error(found.outcome.diagnostics);
    inspect::write_diff(found, presentation, write);
    return found.outcome;
  });
}

inspect::audit::Policy policy_in(const Given& given) {
  inspect::audit::Policy policy;
  given.read("runs_on", policy.runs_on);
  given.read("driver", policy.driver);
  given.read("require_native", policy.require_native);
  given.read("waive_single_arch", policy.waive_single_arch);
  given.read("max_registers", policy.budgets.max_registers);
  given.read("max_spills", policy.budgets.max_spills);
  given.read_size("max_shared", policy.budgets.max_shared);
  given.read_size("max_stack", policy.budgets.max_stack);
  given.read_size("max_code_size", policy.budgets.max_code_size);
  given.read("min_occupancy", policy.budgets.min_occupancy);
  given.read_size("max_size", policy.max_size);
  given.read("no_regressions", policy.no_regressions);
  given.read("allow_unknown", policy.allow_unknown);
  for (const std::string& word : given.get<Words>("allow"))
    policy.allow.push_back(inspect::audit::gap_named(word));
  const auto file = given.get<std::optional<Path>>("budgets");
  return file ? inspect::audit::overridden(inspect::audit::load_policy(*file), policy) : policy;
}

nb::tuple audit(const std::vector<Path>& paths, const std::vector<Path>& baseline,
                nb::dict options) {
  const Given given(std::move(options));
  const inspect::audit::Policy policy = policy_in(given);
  return perform(given, [&](const inspect::Options& reading, const inspect::Write& write) {
    const inspect::audit::Result result = inspect::audit::run(paths, policy, reading, baseline);
    inspect::audit::write(result, {.json = true}, write);
    return inspect::audit::outcome_of(result);
  });
}

nb::tuple prune(const Path& input, const Path& output, nb::dict options) {
  const Given given(std::move(options));
  const auto keep = given.get<Words>("keep");
  return perform(given, [&](const inspect::Options& reading, const inspect::Write& write) {
    const inspect::PruneResult result = inspect::prune(input, output, keep, reading);
    inspect::write_prune(result, {.json = true}, write);
    return result.outcome;
  });
}

}  // namespace

void bind_binaries(nb::module_& module) {
  module.def("inspect", &inspect_files);
  module.def("size", &size);
  module.def("diff", &diff);
  module.def("audit", &audit);
  module.def("prune", &prune);
}

}  // namespace tilework::python
