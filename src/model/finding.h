// One thing that memwatch says, in a form that text, Markdown and HTML each lay out in their way.
// Text from outside must have been made printable.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/verdict.h"

namespace memwatch::report {

// Text puts this before a headline.
inline constexpr std::string_view kPrefix = "memwatch: ";
// Of the text, in columns.
inline constexpr std::size_t kLineWidth = 100;
inline constexpr std::size_t kLabelWidth = 10;
inline constexpr std::size_t kWideLabelWidth = 12;

// Items that are never broken, such as the frames of a stack.
struct List {
  std::vector<std::string> items;
  std::size_t most_lines = SIZE_MAX;  // In a format that has lines.
};

// Figures, and then what they are of.
struct Row {
  std::vector<std::string> cells;
  std::vector<std::string> names = {};  // The name, and then shorter forms of it for a narrow line.
  std::string remark = {};
  std::string label = {};  // Before the figures, for a row with no name.
};

struct Table {
  std::vector<std::size_t> widths;  // Of the cells in text, with the space or label before them.
  Row heading;
  bool stands_apart = false;  // After an empty line.
  std::vector<Row> rows = {};
};

// Lines laid out by run/wording.h, which the library also prints when it has no watcher.
struct Verbatim {
  std::string lines;
};

struct Part {
  using Content = std::variant<std::string, List, Table, Verbatim>;

  std::string label;  // Empty for one that continues the part before it.
  Content content;
};

struct Finding {
  // A warning is also a failure that the program got over.
  enum Tone : std::uint8_t { kFault, kWarning, kGood };
  static constexpr std::string_view kCause = "cause";

  std::string headline = {};  // Empty for one that continues another.
  std::size_t label_width = kLabelWidth;
  Tone tone = kWarning;
  std::optional<Verdict> verdict = {};  // Shown at the start of the part labelled kCause.
  std::vector<Part> parts = {};

  // A table with no rows is left out.
  void add(std::string_view label, Part::Content content) {
    const auto* table = std::get_if<Table>(&content);
    if (table == nullptr || !table->rows.empty())
      parts.push_back({std::string(label), std::move(content)});
  }
};
template <>
inline constexpr auto kNames<Finding::Tone> = names("fault", "warning", "good");

}  // namespace memwatch::report
