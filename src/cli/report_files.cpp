#include "cli/report_files.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>
#include <utility>

#include "base/output_path.h"
#include "cli/shared_value.h"
#include "report/text.h"

namespace memwatch::cli {
namespace {

using report::printable;

struct FileOption {
  std::string_view variable;
  std::string_view format;
  std::string_view Options::* path;
};

constexpr std::array kFileOptions = {
    FileOption{"MEMWATCH_JSON", "json", &Options::json},
    FileOption{"MEMWATCH_HTML", "html", &Options::html},
    FileOption{"MEMWATCH_PPROF", "pprof", &Options::pprof},
    FileOption{"MEMWATCH_FOLDED", "folded", &Options::folded},
    FileOption{"MEMWATCH_MARKDOWN", "markdown", &Options::markdown},
};

}  // namespace

// The watcher has none of the root's descriptors above 2, as in MEMWATCH_JSON=>(jq .).
std::string run_path(std::string_view pattern, int root_pid) {
  if (pattern.empty()) return {};
  TextBuffer<8 * kKiB> expanded;
  expand_output_path(pattern, root_pid, environ, expanded);
  const std::string_view path = expanded.view();
  for (const std::string_view own : {"/dev/fd/", "/proc/self/fd/"}) {
    if (!path.starts_with(own)) continue;
    const std::string_view number = path.substr(own.size());
    if (number == "1" || number == "2") return number == "1" ? "/dev/stdout" : "/dev/stderr";
    return fmt::format("/proc/{}/fd/{}", root_pid, number);
  }
  return std::string(path);
}

ReportFile::Mode mode_of(const report::Format& format) {
  return format.name == "markdown" ? ReportFile::Mode::kAppend : ReportFile::Mode::kReplace;
}

ReportFiles::ReportFiles(const Options& options, int root_pid, TextOutput& text)
    : options_(options), text_(text) {
  for (const FileOption& option : kFileOptions) {
    const std::string path = run_path(options.*option.path, root_pid);
    if (path.empty()) continue;
    const report::Format& format = report::format_named(option.format);
    ReportFile file(path, mode_of(format));
    if (!file.claim(root_pid)) {
      text.print(fmt::format("memwatch: another run is writing {}; this one writes {}\n",
                             printable(path), printable(file.path().string())));
    }
    entries_.push_back({option.variable, format, std::move(file), make_shared_with_children<bool>(),
                        make_shared_with_children<bool>()});
  }
}

bool ReportFiles::Entry::is_due(Stage stage) const {
  if (stage == Stage::kFinal) return true;
  return file.is_replaceable() && (stage == Stage::kUpdate || !(failed || rename_refused));
}

bool ReportFiles::are_due(Stage stage) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.is_due(stage); });
}

bool ReportFiles::use_stdout() const {
  return std::ranges::any_of(entries_,
                             [](const Entry& entry) { return entry.file.path() == "/dev/stdout"; });
}

std::vector<ReportFiles::Page> ReportFiles::render(const report::Report& report,
                                                   Stage stage) const {
  std::vector<Page> pages;
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    const Entry& entry = entries_[index];
    if (entry.is_due(stage)) pages.push_back({index, entry.format.render(report, options_)});
  }
  return pages;
}

bool ReportFiles::write(const std::vector<Page>& pages) {
  bool all_written = true;
  for (const Page& page : pages) {
    const Entry& entry = entries_[page.file];
    try {
      entry.rename_refused = !entry.file.write(page.contents);
    } catch (const std::system_error& error) {
      all_written = false;
      if (std::exchange(entry.failed, true)) continue;
      text_.print_to_stderr(fmt::format(
          "memwatch: cannot write {} file {}: {}; the summary goes to stderr\n", entry.variable,
          printable(entry.file.path().string()), error.code().message()));
    }
  }
  return all_written;
}

void ReportFiles::discard_drafts() const {
  for (const Entry& entry : entries_) entry.file.discard_draft();
}

}  // namespace memwatch::cli
