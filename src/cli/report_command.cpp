// `memwatch report`: a saved or a running report, in any format.
#include <unistd.h>

#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "cli/commands.h"
#include "formats/json/json.h"
#include "model/text.h"
#include "output/output_file.h"

namespace memwatch::cli {
namespace {

using namespace report;
using namespace watcher;
namespace fs = std::filesystem;

// The one with that name, or else the one that the file's name ends in, or else text.
const FormatSpec& choose_format(std::string_view name, const fs::path& file) {
  const auto* found = std::ranges::find_if(kFormats, [&](const FormatSpec& format) {
    if (!name.empty()) return format.name == name;
    return file.has_extension() &&
           std::ranges::count(format.extensions, file.extension().string()) != 0;
  });
  return found == kFormats.end() ? spec_of(Format::kText) : *found;
}

Document rendered(const std::string& source, Format format) {
  const Options options = read_options(environ);
  const auto pid = parse_count(source);
  if (!pid || *pid > INT32_MAX || fs::exists(source))
    return render(format, load_report(source), options);
  // The watcher shares the job's limits, and its JSON takes many times the memory of its text.
  const bool as_text = format == Format::kText;
  const std::string answer = ask_for_report(static_cast<int>(*pid), !as_text);
  return as_text ? Document{answer} : render(format, read_report(answer), options);
}

}  // namespace

int show_report(const std::string& source, const std::string& format_name,
                const std::string& output) {
  const FormatSpec& format = choose_format(format_name, output);
  if (output.empty() || output == "-") {
    if (format.is_binary && isatty(STDOUT_FILENO) != 0)
      throw std::runtime_error(fmt::format("{} is not text; name a file with -o", format.name));
    write_all(STDOUT_FILENO, rendered(source, format.format).contents);
    return 0;
  }
  std::error_code ignored;
  if (format.format != Format::kJson && fs::equivalent(source, output, ignored))
    throw std::runtime_error(printable(output) + " is the report itself; name another file");
  const Document document = rendered(source, format.format);
  try {
    OutputFile(fs::absolute(output), OutputFile::mode_of(format)).write(document);
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot write {}: {}", printable(output), error.code().message()));
  }
  return 0;
}

}  // namespace memwatch::cli
