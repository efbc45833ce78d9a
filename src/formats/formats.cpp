#include "formats/formats.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "findings/findings.h"
#include "formats/folded.h"
#include "formats/html/html.h"
#include "formats/json/json.h"
#include "formats/markdown.h"
#include "formats/pprof.h"

namespace memwatch::report {
namespace {

template <std::string (*Render)(const Report&)>
std::string without_options(const Report& report, const Options& /*options*/) {
  return Render(report);
}

constexpr auto kFormats = std::to_array<Format>({
    {"text", whole_text},
    {"json", without_options<json_text>},
    {"html", html_text},
    {"markdown", markdown_text},
    {"pprof", without_options<pprof_profile>, true},
    {"folded", without_options<folded_text>},
});

}  // namespace

std::span<const Format> format_table() { return kFormats; }

const Format& format_named(std::string_view name) {
  const auto* found = std::ranges::find(kFormats, name, &Format::name);
  if (found == kFormats.end())
    throw std::invalid_argument("there is no format " + std::string(name));
  return *found;
}

}  // namespace memwatch::report
