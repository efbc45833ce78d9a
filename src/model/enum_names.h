// The names by which reports know the values of an enumeration.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>

namespace memwatch::report {

// Specialised beside each enumeration, with the names in its order.
template <class Enum>
inline constexpr std::nullptr_t kNames = nullptr;

constexpr auto names(auto... each) { return std::array{std::string_view(each)...}; }

template <class Enum>
  requires std::is_enum_v<Enum>
constexpr std::string_view name_of(Enum value) {
  return kNames<Enum>[static_cast<std::size_t>(value)];
}

}  // namespace memwatch::report
