#include "inspect/analyses/diff/disassembly.h"

#include <re2/re2.h>

#include <set>

#include "inspect/formats/elf.h"
#include "inspect/report/messages.h"
#include "support/files.h"
#include "support/subprocess.h"
#include "support/tools.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

using Listings = std::map<std::string, Listing>;
constexpr std::chrono::seconds time_limit{1800};
constexpr int newest_llvm = 30, oldest_llvm = 14;

/// How one vendor's listing is read.
struct Syntax {
  RE2 heading, instruction;
  std::vector<std::pair<std::shared_ptr<RE2>, const char*>> rewrites;
  RE2 padding, spill, load, store, tensor;
};

std::pair<std::shared_ptr<RE2>, const char*> rewrite(const char* pattern, const char* replacement) {
  return {std::make_shared<RE2>(pattern), replacement};
}

const Syntax& nvidia_syntax() {
  static const Syntax syntax{
      R"(^\s*\.section\s+\.text\.([^,]+),)",
      R"(^\s*/\*[0-9a-f]+\*/[\s{]*(.*?)[\s;}]*(?:/\*.*|\(\*.*)?$)",
      {rewrite(R"(\b(U?[RP]|B|SB)[0-9]+\b)", R"(\1)"), rewrite(R"(\.reuse|`)", ""),
       rewrite(R"(\(\.L_\w+\))", "label"), rewrite(R"(c\[0x4\]\[0x[0-9a-f]+\])", "c[0x4][address]"),
       rewrite(R"(\b(_GLOBAL__N__|_INTERNAL_)\w+|\b_Z\w+)", "symbol"),
       rewrite(R"(\$__internal_[0-9]+_)", "$__internal_"), rewrite(R"(\s+)", " ")},
      "^NOP$",
      R"(^(@\S+ )?(LDL|STL)\b)",
      R"(^(@\S+ )?(LD|LDG|LDS|LDSM|LDGSTS|LDTM|UTMALDG|SULD|TEX|TLD|TLD4)\b)",
      R"(^(@\S+ )?(ST|STG|STS|STSM|STAS|STTM|UTMASTG|SUST)\b)",
      R"(^(@\S+ )?[A-Z]*MMA\b)"};
  return syntax;
}

const Syntax& amd_syntax() {
  static const Syntax syntax{
      R"(^[0-9a-f]* ?<(.+)>:$)",
      R"(^\s+([a-z.<].*?)\s*(?://.*)?$)",
      // Scratch is reached through the first four scalar registers, where there is no scratch_load.
      {rewrite(R"(^(buffer_(?:load|store)\w+ .*)s\[0:3\])", R"(\1scratch)"),
       rewrite(R"(\b([vsa])(?:[0-9]+\b|\[[0-9]+:[0-9]+\]))", R"(\1)"),
       rewrite(R"(^(s_c?branch\w*) .*)", R"(\1 label)"), rewrite(R"(\s+)", " ")},
      "^(s_nop 0|s_code_end|\\.\\.\\.)$",
      R"(^scratch_|^buffer_.* scratch\b)",
      "^(global|flat|t?buffer|image)_load|^ds_(read|load)",
      "^(global|flat|t?buffer|image)_store|^ds_(write|store)",
      "^v_(s?mfmac?|s?wmmac?)_"};
  return syntax;
}

void count(const Syntax& syntax, const std::string& instruction, InstructionMix& mix) {
  ++mix.total;
  for (const auto& [pattern, counter] :
       {std::pair(&syntax.spill, &mix.spills), std::pair(&syntax.load, &mix.loads),
        std::pair(&syntax.store, &mix.stores), std::pair(&syntax.tensor, &mix.tensor)}) {
    if (RE2::PartialMatch(instruction, *pattern)) return void(++*counter);
  }
}

/// AMD's code finds data by adding its distance to the program counter.
void hide_distances(std::vector<std::string>& instructions) {
  static const RE2 addition(R"(^(s_add\w* s, s), (0x[0-9a-f]+|-?[0-9]+)$)");
  constexpr std::size_t reach = 4;
  for (std::size_t i = 0; i < instructions.size(); ++i) {
    if (!instructions[i].starts_with("s_getpc")) continue;
    for (std::size_t next = i + 1; next < std::min(i + reach, instructions.size()); ++next)
      RE2::Replace(&instructions[next], addition, R"(\1, address)");
  }
}

Listings parse(const Syntax& syntax, std::string_view output, const std::set<std::string>& wanted) {
  Listings listings;
  Listing* current = nullptr;
  std::string words;
  while (!output.empty()) {
    const std::string_view first = output.substr(0, output.find('\n'));
    const re2::StringPiece line(first.data(), first.size());
    output.remove_prefix(std::min(line.size() + 1, output.size()));
    if (RE2::PartialMatch(line, syntax.heading, &words)) {
      current = wanted.contains(words) ? &listings[words] : nullptr;
    } else if (current != nullptr && RE2::PartialMatch(line, syntax.instruction, &words)) {
      for (const auto& [pattern, replacement] : syntax.rewrites)
        RE2::GlobalReplace(&words, *pattern, replacement);
      current->instructions.push_back(words);
    }
  }
  for (auto& [name, listing] : listings) {
    std::vector<std::string>& all = listing.instructions;
    while (!all.empty() && RE2::PartialMatch(all.back(), syntax.padding)) all.pop_back();
    hide_distances(all);
    for (const std::string& instruction : all) count(syntax, instruction, listing.mix);
  }
  return listings;
}

/// nvdisasm takes functions by their place in the symbol table.
std::string symbol_numbers(std::string_view cubin, const std::set<std::string>& wanted,
                           const Options& options) {
  Quota quota(options, cubin.size());
  const Elf elf(Region(std::make_shared<Storage>(cubin), {.size = cubin.size()}, quota));
  if (elf.symbols() == nullptr) fail("the cubin has no symbol table");
  const SymbolTable symbols(elf, *elf.symbols());
  std::vector<std::string> numbers;
  for (std::uint64_t i = 1; i < symbols.size(); ++i) {
    if (symbols[i].type == ElfSymbol::Type::Function &&
        wanted.contains(std::string(symbols.name(symbols[i]))))
      numbers.push_back(std::to_string(i));
  }
  return join(numbers, ",");
}

std::vector<std::filesystem::path> tools_for(Kind kind) {
  std::vector<std::filesystem::path> tools;
  if (kind == Kind::Cubin) {
    tools = find_tools("nvdisasm", "TILEWORK_NVDISASM");
    if (!tools.empty()) return tools;
    throw Error(
        "nvdisasm was not found; `pip install nvidia-cuda-nvdisasm`, or name it in "
        "TILEWORK_NVDISASM",
        ErrorKind::Unavailable);
  }
  constexpr const char* variable = "TILEWORK_LLVM_OBJDUMP";
  tools = find_tools("llvm-objdump", variable);
  for (int release = newest_llvm; release >= oldest_llvm && !environment(variable); --release)
    std::ranges::copy(find_tools(text("llvm-objdump-{}", release), variable),
                      std::back_inserter(tools));
  if (!tools.empty()) return tools;
  throw Error(text("llvm-objdump was not found; install LLVM, or name ROCm's in {}", variable),
              ErrorKind::Unavailable);
}

}  // namespace

Listings disassemble(Kind kind, std::string_view payload, const std::vector<std::string>& symbols,
                     const Options& options) {
  const bool is_cubin = kind == Kind::Cubin;
  const std::set<std::string> wanted(symbols.begin(), symbols.end());
  const TemporaryFolder folder;
  const std::string path = std::filesystem::absolute(folder.path() / "code");
  write_file(path, payload);
  std::string complaint;
  // A release that is too old or too new for the target fails, or leaves words undecoded.
  for (const std::filesystem::path& tool : tools_for(kind)) {
    const ProcessResult result = run_process(
        is_cubin ? std::vector<std::string>{tool, "--print-code", "--cuda-function-index",
                                            symbol_numbers(payload, wanted, options), path}
                 : std::vector<std::string>{tool, "--disassemble", "--no-show-raw-insn", path},
        time_limit, {}, options.interrupt);
    stop_if_interrupted(options);
    const bool ended_well = result.exit_status == 0 && result.signal == 0 && !result.timed_out;
    Listings listings =
        parse(is_cubin ? nvidia_syntax() : amd_syntax(), ended_well ? result.output : "", wanted);
    const bool is_whole = std::ranges::all_of(listings, [](const auto& each) {
      const std::vector<std::string>& all = each.second.instructions;
      return !all.empty() && std::ranges::none_of(all, [](const std::string& line) {
        return line.starts_with(".long") || line.starts_with('<');
      });
    });
    if (is_whole && listings.size() == wanted.size()) return listings;
    if (!complaint.empty()) continue;
    complaint =
        text("{} cannot disassemble it{}", tool.string(),
             ended_well ? "; try a newer release"
                        : ": " + printable(result.output.substr(
                                     0, std::min<std::size_t>(result.output.find('\n'), 200))));
  }
  throw Error(complaint, ErrorKind::Unavailable);
}

}  // namespace tilework::inspect
