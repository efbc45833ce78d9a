// Every form in which a report can be written. The options, `memwatch report` and the run's output
// files all follow this table, and formats/formats.cpp has a renderer for each entry.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace memwatch {

enum class Format : std::uint8_t { kText, kJson, kHtml, kPprof, kFolded, kMarkdown };

struct FormatSpec {
  Format format;
  std::string_view name;
  std::string_view variable;  // The option that names its file.
  std::string_view meaning;   // Of that option.
  std::array<std::string_view, 3> extensions = {};
  bool is_appended = false;
  bool is_binary = false;  // Not for a terminal.
};

// In the order of Format.
inline constexpr std::array kFormats = {
    FormatSpec{Format::kText, "text", "MEMWATCH_LOG", "File for the text, appended to"},
    FormatSpec{Format::kJson,
               "json",
               "MEMWATCH_JSON",
               "Also write the report to this file as JSON",
               {".json"}},
    FormatSpec{Format::kHtml,
               "html",
               "MEMWATCH_HTML",
               "Also write it to this file as one web page",
               {".html", ".htm"}},
    FormatSpec{.format = Format::kPprof,
               .name = "pprof",
               .variable = "MEMWATCH_PPROF",
               .meaning = "Also write it to this file as a pprof profile",
               .extensions = {".pprof", ".pb", ".gz"},
               .is_binary = true},
    FormatSpec{Format::kFolded,
               "folded",
               "MEMWATCH_FOLDED",
               "Also write it to this file as folded stacks",
               {".folded"}},
    FormatSpec{.format = Format::kMarkdown,
               .name = "markdown",
               .variable = "MEMWATCH_MARKDOWN",
               .meaning = "Also append it to this file as Markdown",
               .extensions = {".md"},
               .is_appended = true},
};

constexpr const FormatSpec& spec_of(Format format) {
  return kFormats[static_cast<std::size_t>(format)];
}

}  // namespace memwatch
