// The files that a run's options ask for, each in its format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "cli/report_file.h"
#include "cli/text_output.h"
#include "report/formats/formats.h"

namespace memwatch::cli {

// The absolute path that an option names; empty when it is off.
std::string run_path(std::string_view pattern, int root_pid);

// How the report files of one format are written.
ReportFile::Mode mode_of(const report::Format& format);

class ReportFiles {
 public:
  enum class Stage : std::uint8_t {
    kRoutine,  // Only files that a rename can replace.
    kUpdate,   // Also those that must be rewritten in place.
    kFinal,    // Also those that get one report: pipes, devices, and what is appended to.
  };

  struct Page {
    std::size_t file;
    std::string contents;
  };

  // Troubles are told through `text`.
  ReportFiles(const Options& options, int root_pid, TextOutput& text);

  [[nodiscard]] bool are_due(Stage stage) const;
  [[nodiscard]] bool use_stdout() const;

  // Apart, because rendering is timed and may be tried again, and writing is neither.
  [[nodiscard]] std::vector<Page> render(const report::Report& report, Stage stage) const;
  // False if any could not be written.
  bool write(const std::vector<Page>& pages);

  // For a write that was cut off.
  void discard_drafts() const;

  // Leaves the paths free for another run.
  void close() { entries_.clear(); }

 private:
  struct Entry {
    std::string_view variable;
    const report::Format& format;
    ReportFile file;
    // Shared with the children that do the writing.
    bool& failed;
    bool& rename_refused;

    [[nodiscard]] bool is_due(Stage stage) const;
  };

  const Options& options_;
  TextOutput& text_;
  std::vector<Entry> entries_;
};

}  // namespace memwatch::cli
