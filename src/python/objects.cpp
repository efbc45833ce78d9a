#include "python/objects.h"

#include <algorithm>

#include "base/hash.h"

namespace memwatch::python {
namespace {

void write_utf8(TextWriter& out, std::uint32_t character) {
  const bool is_escaped_byte = character >= 0xDC80 && character <= 0xDCFF;
  if (character < 0x80 || is_escaped_byte) {
    out << static_cast<char>(character);
    return;
  }
  const int following = 1 + (character >= 0x800 ? 1 : 0) + (character >= 0x10000 ? 1 : 0);
  out << static_cast<char>(0xFF80U >> following | character >> (6 * following));
  for (int index = following - 1; index >= 0; --index) {
    out << static_cast<char>(0x80 | (character >> (6 * index) & 0x3F));
  }
}

}  // namespace

std::uint64_t hash_of(Bytes bytes, std::uint64_t seed) {
  const auto start = reinterpret_cast<Address>(bytes.data());
  const std::size_t size = bytes.size();
  // Two lanes, so that each multiplication need not wait for the last.
  std::uint64_t one = hash_step(seed, size);
  std::uint64_t other = 0;
  if (size < arch::kWord) {
    for (const std::uint8_t byte : bytes) other = other << 8 | byte;
    return hash_step(one, other);
  }
  std::size_t done = 0;
  for (; done + 2 * arch::kWord < size; done += 2 * arch::kWord) {
    one = hash_step(one, load(start + done));
    other = hash_step(other, load(start + done + arch::kWord));
  }
  // The last two words may overlap each other, and those before.
  one = hash_step(one, load(start + std::min(done, size - arch::kWord)));
  return hash_step(one, hash_step(other, load(start + size - arch::kWord)));
}

String::String(const Layout& layout, Address object) {
  const Address length = object + layout.header;
  const unsigned form = form_of(layout, object);
  const bool compact = (form & kCompact) != 0;
  const bool ascii = (form & kAscii) != 0;
  const std::size_t width = form % kCompact;
  if (width != 1 && width != 2 && width != 4) return;
  Address data = object + (compact && ascii ? layout.string.ascii_data : layout.string.other_data);
  // An instance of a subclass points to its characters.
  if (!compact) data = load(data);
  width_ = width;
  data_ = {reinterpret_cast<const std::uint8_t*>(data),
           std::min<std::size_t>(load(length), kMostCharacters) * width};
}

void String::write(TextWriter& out, char end) const {
  for (std::size_t index = 0; index < data_.size(); index += width_) {
    std::uint32_t character = 0;
    for (std::size_t byte = width_; byte-- > 0;) character = character << 8 | data_[index + byte];
    if (character == 0 || character == static_cast<std::uint32_t>(end)) return;
    write_utf8(out, character);
  }
}

}  // namespace memwatch::python
