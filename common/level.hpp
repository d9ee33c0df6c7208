#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace cuvet {

// `none` is the level of a finding that was withdrawn, and of a threshold that nothing reaches.
enum class Level : std::uint8_t { none, note, warning, error };

inline constexpr std::array<std::string_view, 4> level_names = {"never", "note", "warning", "error"};

constexpr std::string_view name_of(Level level) { return level_names.at(static_cast<std::size_t>(level)); }

}  // namespace cuvet
