// Text built in a fixed buffer, for code that may not allocate.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace memwatch {

struct Hex {
  std::uint64_t value;
};

// Text that came from outside. A '?' takes the place of each control character, each byte that is
// not UTF-8, and one character of anything that a CI runner would read as a command.
struct Printable {
  std::string_view text;
};

// Appends to the caller's storage, drops what does not fit, and keeps a terminating NUL.
class TextWriter {
 public:
  explicit TextWriter(std::span<char> storage) : storage_(storage) { storage_[0] = '\0'; }
  TextWriter(const TextWriter&) = delete;
  TextWriter& operator=(const TextWriter&) = delete;
  ~TextWriter() = default;

  TextWriter& operator<<(std::string_view text) {
    const std::size_t fitting = std::min(text.size(), storage_.size() - 1 - size_);
    truncated_ |= fitting < text.size();
    std::copy_n(text.data(), fitting, storage_.data() + size_);
    size_ += fitting;
    storage_[size_] = '\0';
    return *this;
  }
  TextWriter& operator<<(char character) { return *this << std::string_view(&character, 1); }
  TextWriter& operator<<(std::integral auto number) { return append_number(number, 10); }
  TextWriter& operator<<(Hex number) { return (*this << "0x").append_number(number.value, 16); }
  TextWriter& operator<<(Printable outside);

  TextWriter& right_aligned(std::string_view text, std::size_t width) {
    for (std::size_t used = text.size(); used < width; ++used) *this << ' ';
    return *this << text;
  }

  void clear() {
    size_ = 0;
    storage_[0] = '\0';
  }

  [[nodiscard]] std::string_view view() const { return {storage_.data(), size_}; }
  [[nodiscard]] const char* c_str() const { return storage_.data(); }
  [[nodiscard]] bool truncated() const { return truncated_; }

 private:
  TextWriter& append_number(std::integral auto number, int base) {
    std::array<char, 24> digits{};
    const char* end = std::to_chars(digits.begin(), digits.end(), number, base).ptr;
    return *this << std::string_view(digits.data(), end);
  }

  std::span<char> storage_;
  std::size_t size_ = 0;
  bool truncated_ = false;
};

template <std::size_t Capacity>
class TextBuffer : private std::array<char, Capacity>, public TextWriter {
 public:
  TextBuffer() : TextWriter(std::span<char>(this->data(), Capacity)) {}
};

// The text in a fixed field, which another process may have left without its NUL.
template <std::size_t Size>
std::string_view field_text(const std::array<char, Size>& field) {
  return {field.begin(), std::ranges::find(field, '\0')};
}

// Removes and returns what comes before the first separator, which is removed too.
inline std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field(text.data(), std::min(text.find(separator), text.size()));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

// What follows the last slash.
inline std::string_view base_name(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

}  // namespace memwatch
