// A saved report is either refused with a cause, or can be written in every format.
#include <cstdint>
#include <stdexcept>

#include "checks.h"
#include "formats/formats.h"
#include "formats/json/json.h"

using namespace memwatch;
using namespace memwatch::report;
using fuzz::require;

namespace {

std::size_t count_of(std::string_view part, std::string_view text) {
  std::size_t count = 0;
  for (std::size_t next = 0; (next = text.find(part, next)) != std::string_view::npos; ++next)
    ++count;
  return count;
}

void check(std::string_view format, const std::string& output) {
  if (format == "text" || format == "folded") fuzz::require_plain_text(output);
  if (format == "markdown") require(output.size() < 65536, "room in a comment", output);
  if (format == "html") require(count_of("</script", output) == 3, "three scripts", output);
  if (format == "json") require(json_text(read_report(output)) == output, "a round trip", output);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Options options = read_options(nullptr);
  Report report;
  try {
    report = read_report({reinterpret_cast<const char*>(data), size});
  } catch (const std::invalid_argument&) {
    return 0;
  }
  for (const FormatSpec& format : kFormats)
    check(format.name, render(format.format, report, options).contents);
  return 0;
}
