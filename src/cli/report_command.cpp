// `memwatch report`: a saved or a running report, in any format.
#include <unistd.h>

#include <filesystem>
#include <map>
#include <stdexcept>
#include <system_error>

#include "cli/commands.h"
#include "findings/summary.h"
#include "formats/json/json.h"
#include "formats/json/load_report.h"
#include "model/text.h"
#include "output/output_set.h"

namespace memwatch::cli {
namespace {

using namespace report;
using namespace watcher;
namespace fs = std::filesystem;

std::string_view usual_format_of(const fs::path& file) {
  const std::map<std::string, std::string_view> formats = {
      {".json", "json"},   {".html", "html"}, {".htm", "html"}, {".md", "markdown"},
      {".pprof", "pprof"}, {".pb", "pprof"},  {".gz", "pprof"}, {".folded", "folded"}};
  const auto found = formats.find(file.extension());
  return found == formats.end() ? "text" : found->second;
}

std::string rendered(const std::string& source, const Format& format) {
  Options options = read_options(environ);
  const auto pid = parse_count(source);
  if (!pid || *pid > INT32_MAX || fs::exists(source))
    return format.render(load_report(source), options);
  const Report report = read_report(ask_for_report(static_cast<int>(*pid)));
  if (format.name != "text") return format.render(report, options);
  // The run has printed its diagnoses already, and a reader who asks wants every row.
  options.top_is_set = true;
  return summary_text(report, options);
}

}  // namespace

int show_report(const std::string& source, const std::string& format_name,
                const std::string& output) {
  const Format& format = format_named(format_name.empty() ? usual_format_of(output) : format_name);
  if (output.empty() || output == "-") {
    if (format.is_binary && isatty(STDOUT_FILENO) != 0)
      throw std::runtime_error(fmt::format("{} is not text; name a file with -o", format.name));
    write_all(STDOUT_FILENO, rendered(source, format));
    return 0;
  }
  std::error_code ignored;
  if (format.name != "json" && fs::equivalent(source, output, ignored))
    throw std::runtime_error(printable(output) + " is the report itself; name another file");
  const std::string contents = rendered(source, format);
  try {
    OutputFile(fs::absolute(output), mode_of(format)).write(contents);
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot write {}: {}", printable(output), error.code().message()));
  }
  return 0;
}

}  // namespace memwatch::cli
