#include "basic/lexer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <clocale>
#include <cwctype>
#include <optional>

namespace tilework::basic {
namespace {

using enum TokenKind;

// clang-format off
constexpr auto kind_names = std::to_array<std::string_view>({
    "INTEGER", "FLOAT", "STRING", "IDENTIFIER",
    "LET", "PRINT", "INPUT", "IF", "THEN", "ELSE", "ENDIF", "FOR", "TO", "STEP", "NEXT", "WHILE",
    "WEND", "GOTO", "GOSUB", "RETURN", "DIM", "REM", "DATA", "READ", "END", "STOP", "AND", "OR",
    "NOT", "MOD", "OUTPUT", "TILE", "BID",
    "PLUS", "MINUS", "STAR", "SLASH", "BACKSLASH", "CARET", "EQ", "NEQ", "LT", "GT", "LE", "GE",
    "LPAREN", "RPAREN", "COMMA", "SEMICOLON", "COLON", "NEWLINE", "EOF", "INVALID"});
static_assert(kind_names.size() == static_cast<std::size_t>(Invalid) + 1);

constexpr auto symbols = std::to_array<std::pair<std::string_view, TokenKind>>({
    {"<>", NotEqual}, {"<=", LessEqual}, {">=", GreaterEqual}, {"=", Equal}, {"<", Less},
    {">", Greater}, {"+", Plus}, {"-", Minus}, {"*", Star}, {"/", Slash}, {"\\", Backslash},
    {"^", Caret}, {"(", LeftParen}, {")", RightParen}, {",", Comma}, {";", Semicolon},
    {":", Colon}, {"?", Print}});
// clang-format on

struct Character {
  char32_t code;
  std::size_t bytes;
};

/// The character at the start of the text; nothing if that is not UTF-8.
std::optional<Character> decode(std::string_view rest) {
  const auto lead = static_cast<unsigned char>(rest.front());
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return Character{lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > rest.size()) return std::nullopt;
  char32_t code = lead & (0x7FU >> bytes);
  for (const char next : rest.substr(1, bytes - 1)) {
    if (!is_utf8_continuation(next)) return std::nullopt;
    code = (code << 6U) | (static_cast<unsigned char>(next) & 0x3FU);
  }
  return Character{code, bytes};
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_letter(char32_t code) {
  if (code <= '~')
    return (code >= 'A' && code <= 'Z') || (code >= 'a' && code <= 'z') || code == '_';
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return unicode != nullptr && iswalpha_l(code, unicode) != 0;
}

std::string describe_stray(std::string_view rest) {
  const std::optional<Character> stray = decode(rest);
  if (!stray) {
    return text("the byte 0x{:02X} is not UTF-8; save the file as UTF-8",
                static_cast<unsigned char>(rest.front()));
  }
  switch (stray->code) {
    case U'\u00A0': return "this is a no-break space (U+00A0); type an ordinary space";
    case U'\u2018':
    case U'\u2019': return "this is a typographic apostrophe; type a straight one (')";
    case U'\u201C':
    case U'\u201D': return "this is a typographic quote; type a straight one (\")";
    case U'\u2013':
    case U'\u2014':
    case U'\u2212': return "this is a typographic dash; type a hyphen (-) for minus";
    default: break;
  }
  if (stray->code > ' ' && stray->code <= '~')
    return text("unexpected character '{}'", rest.front());
  return text("unexpected character U+{:04X}", static_cast<std::uint32_t>(stray->code));
}

class LineLexer {
 public:
  LineLexer(std::string_view line, int number, std::vector<Token>& tokens, Diagnostics& diagnostics)
      : rest_(line), at_{number, 1}, tokens_(tokens), diagnostics_(diagnostics) {}

  void run() {
    while (!rest_.empty()) {
      const char c = rest_.front();
      if (c == ' ' || c == '\t') {
        take(1);
      } else if (c == '\'') {
        take(rest_.size());
      } else if (c == '"') {
        string();
      } else if (is_digit(c) || (c == '.' && is_digit(peek(1)))) {
        number();
      } else if (letter_bytes(0) > 0) {
        word();
      } else {
        symbol();
      }
    }
    tokens_.push_back({Newline, "\\n", at_});
  }

 private:
  char peek(std::size_t offset) const { return offset < rest_.size() ? rest_[offset] : '\n'; }

  std::size_t letter_bytes(std::size_t offset) const {
    if (offset >= rest_.size()) return 0;
    const std::optional<Character> next = decode(rest_.substr(offset));
    return next && is_letter(next->code) ? next->bytes : 0;
  }

  std::size_t skip_digits(std::size_t offset) const {
    while (is_digit(peek(offset))) ++offset;
    return offset;
  }

  void take(std::size_t bytes) {
    for (const char c : rest_.substr(0, bytes)) at_.column += is_utf8_continuation(c) ? 0 : 1;
    rest_.remove_prefix(bytes);
  }

  void emit(TokenKind kind, std::size_t bytes, std::optional<std::string_view> content = {}) {
    tokens_.push_back({kind, std::string(content.value_or(rest_.substr(0, bytes))), at_});
    take(bytes);
  }

  void refuse(std::string message) {
    diagnostics_.error(at_, std::move(message));
    emit(Invalid, rest_.size());
  }

  void string() {
    const std::size_t end = rest_.find('"', 1);
    const std::string_view content = rest_.substr(1, end - 1);
    if (end == std::string_view::npos) {
      const bool typographic = content.find("\u201D") != std::string_view::npos;
      refuse(text("this string has no closing quote{}",
                  typographic ? "; a typographic one does not count" : ""));
    } else if (content.find('\0') != std::string_view::npos) {
      refuse("a string cannot hold a NUL character");
    } else {
      emit(String, end + 1, content);
    }
  }

  void number() {
    const std::size_t whole = skip_digits(0);
    std::size_t end = peek(whole) == '.' ? skip_digits(whole + 1) : whole;
    if ((peek(end) == 'E' || peek(end) == 'e') && letter_bytes(end + 1) == 0) {
      const std::size_t digits = end + (peek(end + 1) == '+' || peek(end + 1) == '-' ? 2 : 1);
      end = skip_digits(digits);
      if (end == digits) {
        refuse(text("the number {} has no digits in its exponent", rest_.substr(0, end)));
        return;
      }
    }
    if (peek(end) == '!' || peek(end) == '#') ++end;
    emit(end == whole ? Integer : Float, end);
  }

  void word() {
    std::size_t end = 0;
    while (const std::size_t bytes = is_digit(peek(end)) ? 1 : letter_bytes(end)) end += bytes;
    const auto kind = static_cast<TokenKind>(
        std::ranges::find(kind_names, to_upper(rest_.substr(0, end))) - kind_names.begin());
    if (kind == Rem) {
      std::string_view comment = rest_.substr(end);
      comment.remove_prefix(std::min(comment.find_first_not_of(" \t"), comment.size()));
      emit(Rem, rest_.size(), comment.substr(0, comment.find_last_not_of(" \t") + 1));
      return;
    }
    if (std::string_view("%$!#").find(peek(end)) != std::string_view::npos) ++end;
    emit(is_keyword(kind) ? kind : Identifier, end);
  }

  void symbol() {
    for (const auto& [spelling, kind] : symbols) {
      if (rest_.starts_with(spelling)) {
        emit(kind, spelling.size());
        return;
      }
    }
    refuse(describe_stray(rest_));
  }

  std::string_view rest_;
  Position at_;
  std::vector<Token>& tokens_;
  Diagnostics& diagnostics_;
};

}  // namespace

std::string_view name_of(TokenKind kind) { return kind_names[static_cast<std::size_t>(kind)]; }

bool is_keyword(TokenKind kind) { return kind >= Let && kind <= Bid; }

std::vector<Token> lex(const Source& source, Diagnostics& diagnostics) {
  std::vector<Token> tokens;
  int number = 0;
  for (const std::string& line : source.lines) LineLexer(line, ++number, tokens, diagnostics).run();
  tokens.back().kind = EndOfFile;
  tokens.back().text.clear();
  return tokens;
}

}  // namespace tilework::basic
