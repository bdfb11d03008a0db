#include "tilework/inspect.h"

#include <algorithm>

#include "inspect/io/threads.h"
#include "inspect/report/gaps.h"
#include "inspect/report/occupancy/occupancy.h"
#include "inspect/scan/discovery.h"
#include "inspect/scan/folders.h"
#include "support/hash.h"
#include "tilework/saved.h"

namespace tilework::inspect {
namespace {

namespace fs = std::filesystem;

constexpr int most_threads = 1024;
constexpr int greatest_depth = 100;

void check(const Options& options) {
  const auto require = [](bool holds, const std::string& message) {
    if (!holds) throw Error(message, ErrorKind::Usage);
  };
  const int threads = options.threads.value_or(1);
  require(threads >= 1 && threads <= most_threads,
          text("the number of threads is {}, but must be from 1 to {}", threads, most_threads));
  const int depth = options.limits.depth;
  require(depth >= 0 && depth <= greatest_depth,
          text("the limit on depth is {}, but must be from 0 to {}", depth, greatest_depth));
  check_launch(options.launch);
  const Text& digest = options.expected_sha256;
  require(!digest || (digest->size() == sha256_hex_size &&
                      digest->find_first_not_of("0123456789abcdefABCDEF") == std::string::npos),
          text("the expected SHA-256 must be {} hexadecimal digits", sha256_hex_size));
}

/// Such a file has no GPU code, but to say so would pass for an answer about its binaries.
bool holds_report(const fs::path& path, const Options& options) {
  return !attempt([&] {
    if (!is_saved_report(path)) fail("it is not JSON");
    read_files_or_reports({&path, 1}, {.limits = options.limits, .interrupt = options.interrupt});
  });
}

FileReport read_input(const Input& input, const Request& request) {
  FileReport file{.path = input.path, .from_folder = input.from_folder};
  std::shared_ptr<const Storage> storage;
  std::optional<Fault> fault = attempt([&] {
    if (input.error) throw Error(*input.error);
    Quota(request.options, 0).check_interrupt();
    storage =
        Storage::open(input.path, request.options.limits.decoded_bytes.value_or(max_stream_bytes));
  });
  if (!fault) {
    read_storage(file, storage, request,
                 {input.layer ? &*input.layer : nullptr, TritonMetadata::beside(input.path)});
    if (input.from_folder || !has_no_code(file) || !holds_report(input.path, request.options))
      return file;
    file = {.path = input.path};
    fault = {.message = "this is a saved report, and only diff and audit read it; give the binary"};
  }
  ObjectTable table(file);
  table.record(std::nullopt, *fault, std::nullopt);
  table.close(false);
  return file;
}

void serve(const Options& options, const Visitor& visitor,
           const std::function<void(const Request&)>& action) {
  check(options);
  const Selector selector(options.filter);
  const Request request{options, selector, visitor};
  if (!options.threads) return action(request);
  with_threads(*options.threads, [&] { action(request); });
}

Visitor collector(std::vector<Kernel>& all) {
  return {.kernels = [&all](std::vector<Kernel>&& kernels) {
    std::ranges::move(kernels, std::back_inserter(all));
  }};
}

}  // namespace

void visit_files(Paths paths, const Options& options, const Visitor& visitor) {
  serve(options, visitor, [&](const Request& request) {
    for (const fs::path& path : paths) {
      std::error_code error;
      for (const Input& input :
           fs::is_directory(path, error) ? files_under(path) : std::vector<Input>{{path}}) {
        if (visitor.begin) visitor.begin(input.path);
        FileReport file = read_input(input, request);
        if (visitor.end) visitor.end(std::move(file));
      }
    }
  });
}

std::vector<FileReport> read_files(Paths paths, const Options& options) {
  std::vector<FileReport> files;
  std::vector<Kernel> kernels;
  Visitor visitor = collector(kernels);
  visitor.end = [&](FileReport&& file) {
    files.emplace_back(std::move(file)).kernels = std::exchange(kernels, {});
  };
  visit_files(paths, options, visitor);
  return files;
}

FileReport read_bytes(std::string_view bytes, const Options& options) {
  FileReport file;
  serve(options, collector(file.kernels), [&](const Request& request) {
    read_storage(file, std::make_shared<Storage>(bytes), request);
  });
  return file;
}

}  // namespace tilework::inspect
