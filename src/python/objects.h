// Reads CPython's objects in place: no call, no lock and no reference count.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "arch/machine.h"
#include "base/hash.h"
#include "base/text_buffer.h"
#include "python/layout.h"

namespace memwatch::python {

using Address = std::uintptr_t;
using Bytes = std::span<const std::uint8_t>;

template <class Value = Address>
Value load(Address address) {
  Value value;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

// From 3.14 a frame keeps flags in the low bits of its references.
inline Address load_reference(Address address) { return load(address) & ~Address{3}; }

inline Address type_of(const Layout& layout, Address object) {
  return load(object + layout.header - arch::kWord);
}

inline Bytes bytes_of(const Layout& layout, Address object) {
  const Address size = object + layout.header;  // Then the hash, then the bytes.
  return {reinterpret_cast<const std::uint8_t*>(size + 2 * arch::kWord), load(size)};
}

std::uint64_t hash_of(Bytes bytes, std::uint64_t seed);

// A str, of which at most kMostCharacters count.
class String {
 public:
  static constexpr std::size_t kMostCharacters = 1024;

  // The bits of a form, above those for the bytes in a character.
  static constexpr unsigned kCompact = 8;
  static constexpr unsigned kAscii = 16;
  static constexpr unsigned kCompactAscii = kCompact | kAscii | 1;

  static unsigned form_of(const Layout& layout, Address object) {
    // The length and the hash come first.
    const auto state = load<std::uint32_t>(object + layout.header + 2 * arch::kWord);
    return (state >> layout.string.kind_shift) % (2 * kAscii);
  }

  String(const Layout& layout, Address object);

  [[nodiscard]] std::uint64_t hash(std::uint64_t seed) const {
    return hash_of(data_, seed + width_);
  }

  [[nodiscard]] bool equals(std::string_view ascii) const {
    return width_ == 1 && data_.size() == ascii.size() &&
           std::memcmp(data_.data(), ascii.data(), ascii.size()) == 0;
  }

  // As UTF-8, up to the first `end`. Bytes that Python escaped in a file name are restored.
  void write(TextWriter& out, char end = '\0') const;

 private:
  Bytes data_;
  std::size_t width_ = 1;
};

// Of the 32 bytes before `end`. With short contents these reach into the object's header, which is
// never smaller; a change there only makes equal objects look different.
inline std::uint64_t hash_before(Address end) {
  return mix(load(end - 32), load(end - 24)) + 3 * mix(load(end - 16), load(end - 8));
}

// Changes when the text does. Python's own hash, once it has one, saves reading the characters.
inline std::uint64_t quick_hash(const Layout& layout, Address string) {
  const auto cached = load<std::int64_t>(string + layout.header + arch::kWord);
  if (cached != -1) return cached;
  const Address length = load(string + layout.header);
  if (String::form_of(layout, string) != String::kCompactAscii)
    return String(layout, string).hash(0);
  const Address start = string + layout.string.ascii_data;
  std::uint64_t hash = length;
  for (Address end = start + std::min(length, String::kMostCharacters); end > start; end -= 32) {
    hash = hash_step(hash, hash_before(end));
  }
  return hash;
}

// A code object that a frame of this thread keeps alive.
class Code {
 public:
  Code(const Layout& layout, Address object) : layout_(layout), object_(object) {}

  [[nodiscard]] String name() const { return {layout_, load(object_ + layout_.code.name)}; }
  [[nodiscard]] String path() const { return {layout_, load(object_ + layout_.code.path)}; }
  [[nodiscard]] int first_line() const { return load<int>(object_ + layout_.code.first_line); }
  [[nodiscard]] Bytes line_table() const {
    return bytes_of(layout_, load(object_ + layout_.code.line_table));
  }

 private:
  const Layout& layout_;
  Address object_;
};

}  // namespace memwatch::python
