#include "inspect/formats/nvidia/embedded_ptx.h"

#include <algorithm>

#include "inspect/formats/nvidia/ptx.h"
#include "inspect/formats/nvidia/ptx_lexer.h"

namespace tilework::inspect {
namespace {

constexpr std::string_view blank = " \t\r\n";
constexpr std::uint64_t longest_preamble = 1024;

bool is_control(unsigned char c) { return c < '\t' || (c > '\r' && c < ' '); }

Block text_at_start_of(const Region& region) {
  std::uint64_t size = 0;
  region.stream([&](Bytes piece) {
    const std::uint64_t count =
        std::ranges::find_if(piece.view(), is_control) - piece.view().begin();
    region.quota().spend(count);
    size += count;
    return count == piece.size();
  });
  return region.read(0, size, "the PTX");
}

/// Rust and Go lay strings end to end, so the module stops where no statement of its own follows.
std::uint64_t module_size(const Bytes& source) {
  std::uint64_t end = 0;
  std::optional<PtxLexer> lexer;
  const auto ends_statement = [&] {
    const std::uint64_t at = lexer->previous_end();
    const bool ends = at > 0 && (source.u8(at - 1) == '}' || source.u8(at - 1) == ';');
    if (ends) end = at;
    return ends;
  };
  const std::optional<Fault> fault = damage_in([&] {
    lexer.emplace(source).take();
    while (!lexer->token().empty() && lexer->token() != ".version") {
      lexer->token() == "{" ? lexer->skip_block() : void(lexer->take());
      if (ends_statement() && !lexer->is_directive() && lexer->token() != ";") break;
    }
    if (lexer->token().empty()) end = source.size();
  });
  if (fault && lexer) ends_statement();
  return end;
}

}  // namespace

bool looks_like_ptx_header(const Bytes& head) {
  const std::string_view start = head.view();
  const std::size_t number = start.find_first_not_of(blank, std::string_view(".version").size());
  return number != std::string_view::npos && start[number] >= '1' && start[number] <= '9' &&
         std::ranges::any_of(std::array{".target", "//", "/*"}, [&](const char* next) {
           return head.until_nul().find(next) != std::string_view::npos;
         });
}

bool is_embedded_ptx(const Region& region) {
  const Block source = text_at_start_of(region);
  const std::string_view module = source.view().substr(0, module_size(source));
  Object object;
  const Region bytes(std::make_shared<Storage>(module), {.size = module.size()}, region.quota());
  PayloadFacts facts{bytes, object};
  return !module.empty() && !damage_in([&] { read_ptx(facts); }) && facts.faults.empty() &&
         object.payload_target && facts.entry_count + facts.function_count > 0;
}

std::uint64_t ptx_preamble_size(const Region& before) {
  const std::uint64_t reach = std::min(before.size(), longest_preamble);
  const Block block = before.read(before.size() - reach, reach, "the PTX");
  const std::string_view words = block.view();
  const std::size_t first =
      std::find_if(words.rbegin(), words.rend(), is_control).base() - words.begin();
  // Line by line from the end. The first may start with the end of another string.
  std::size_t start = words.size();
  while (start > first) {
    const std::size_t line = start < 2 ? first : std::max(first, words.rfind('\n', start - 2) + 1);
    const std::string_view content = words.substr(line, start - line);
    const std::size_t comment =
        content.ends_with('\n') ? content.find("//") : std::string_view::npos;
    const std::size_t other = content.find_first_not_of(blank);
    if (other != std::string_view::npos && other != comment) {
      if (comment != std::string_view::npos) start = line + comment;
      break;
    }
    start = line;
  }
  return words.size() - start;
}

Taken list_embedded_ptx(Part& self, const Region& region) {
  const std::uint64_t size = module_size(text_at_start_of(region));
  self.object.target = ptx_target(region.part(0, size, "the PTX"));
  return {std::max<std::uint64_t>(size, 1)};
}

}  // namespace tilework::inspect
