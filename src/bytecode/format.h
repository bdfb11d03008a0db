// The constants of the Tile IR bytecode format.
#pragma once

#include <cstdint>
#include <string_view>

namespace tilework::bytecode {

inline constexpr std::string_view magic{"\x7FTileIR\0", 8};
inline constexpr char filler = '\xCB';

enum class Section : std::uint8_t { End, Strings, Functions, Debug, Constants, Types, Globals };
inline constexpr std::uint8_t section_is_aligned = 0x80;

/// The tags below 10 are the values of ir::Scalar.
enum class TypeTag : std::uint8_t {
  Pointer = 12,
  Tile = 13,
  TensorView = 14,
  PartitionView = 15,
  Function = 16,
  Token = 17,
};
inline constexpr std::uint8_t zero_padding = 0;

enum class AttributeTag : std::uint8_t {
  Integer = 1,
  Float = 2,
  DivisibleBy = 8,
  Dictionary = 10,
  Hints = 11,
};

enum class DebugTag : std::uint8_t { CompileUnit = 1, File = 2, Location = 4, Subprogram = 5 };

inline constexpr std::uint8_t function_is_entry = 2;
inline constexpr std::uint8_t function_has_hints = 4;
inline constexpr std::uint8_t private_visibility = 1;

}  // namespace tilework::bytecode
