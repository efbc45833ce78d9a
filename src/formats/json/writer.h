// Writes the model as JSON by its field lists.
#pragma once

#include <spdlog/fmt/chrono.h>

#include <chrono>
#include <map>
#include <string>
#include <unordered_map>

#include "formats/json/fields.h"
#include "formats/json/parser.h"

namespace memwatch::report {

// It appends to one string. As a tree, a report would take several times its size from a job that
// may be short of memory.
class JsonWriter {
 public:
  static std::string text_of(const auto& value) {
    JsonWriter writer;
    writer.write(value);
    return std::move(writer.text_ += '\n');
  }

  // See fields.h. A value may also be a function that writes the fields of an object.
  void operator()(std::string_view key, const auto& value) {
    separate();
    text_.append(1, '"').append(key).append("\":");
    write(value);
  }
  void optional(std::string_view key, const auto& value, bool written) {
    if (written) (*this)(key, value);
  }
  template <class Value>
  void optional(std::string_view key, const Value& value) {
    if constexpr (std::ranges::range<Value>) {
      optional(key, value, !value.empty());
    } else {
      optional(key, value, static_cast<bool>(value));
    }
  }
  static bool has(std::string_view /*key*/, bool written) { return written; }
  void derived(std::string_view key, const auto& value) { (*this)(key, value); }

 private:
  void separate() {
    if (text_.back() != '{' && text_.back() != '[') text_ += ',';
  }

  template <class Value>
  void write(const Value& value) {
    if constexpr (std::is_integral_v<Value>) {
      text_ += fmt::format("{}", value);
    } else if constexpr (std::is_floating_point_v<Value> ||
                         std::convertible_to<Value, std::string_view>) {
      text_ += Json(value).dump(-1, ' ', false, Json::error_handler_t::replace);
    } else if constexpr (std::is_enum_v<Value>) {
      write(name_of(value));
    } else if constexpr (std::invocable<Value>) {
      text_ += '{';
      value();
      text_ += '}';
    } else {
      // A field list takes a mutable object so that it can also read, and changes none here.
      write([&] { fields(*this, const_cast<Value&>(value)); });
    }
  }

  void write(Space space) { write(to_text(space)); }
  void write(std::chrono::duration<double> duration) { write(duration.count()); }
  void write(std::chrono::system_clock::time_point time) {
    write(fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(time))));
  }

  template <class Value>
  void write(const std::optional<Value>& value) {
    if (value) {
      write(*value);
    } else {
      text_ += "null";
    }
  }

  template <class Element>
  void write(const std::vector<Element>& elements) {
    text_ += '[';
    for (const Element& element : elements) {
      separate();
      write(element);
    }
    text_ += ']';
  }

  template <class Key, class Value>
  void write(const std::map<Key, Value>& map) {
    text_ += '{';
    for (const auto& [key, value] : map) {
      separate();
      write(key);
      text_ += ':';
      write(value);
    }
    text_ += '}';
  }

  // Stacks are nearly all of a report, so each distinct frame is made into text once.
  void write(const std::shared_ptr<const Frame>& frame) {
    const auto [known, is_new] = frames_.try_emplace(frame.get(), text_.size(), 0);
    auto& [start, size] = known->second;
    if (is_new) {
      write(*frame);
      size = text_.size() - start;
    } else {
      text_.append(text_, start, size);
    }
  }

  std::string text_;
  std::unordered_map<const Frame*, std::pair<std::size_t, std::size_t>>
      frames_;  // Places in text_.
};

}  // namespace memwatch::report
