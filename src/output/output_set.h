// The files that a run's options ask for, each in its format.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "formats/formats.h"
#include "output/run_file.h"
#include "output/text_output.h"

namespace memwatch::watcher {

// The absolute path that an option names; empty when it is off.
std::string run_path(std::string_view pattern, int root_pid, std::string_view rank = {});

class OutputSet {
 public:
  enum class Stage : std::uint8_t {
    kRoutine,  // Only files that a rename can replace.
    kUpdate,   // Also those that must be rewritten in place.
    kFinal,    // Also those that get one report: pipes, devices, and what is appended to.
  };

  struct Rendered {
    std::size_t file;
    report::Document document;
    bool is_minor;  // Too small to print, and so to replace another run's report.
  };

  // Problems are reported through `text`.
  OutputSet(const Options& options, int root_pid, TextOutput& text);

  [[nodiscard]] bool are_due(Stage stage) const;
  [[nodiscard]] bool use_stdout() const;

  // These two are apart, because rendering is timed and may be tried again, and writing is neither.
  [[nodiscard]] std::vector<Rendered> render(const report::Report& report, Stage stage) const;
  // False if any could not be written.
  bool write(const std::vector<Rendered>& documents);

  // For a run that turns out to launch ranks: from here on a path with %r is each rank's. No write
  // may be under way. The log gets a file for each rank too, written at the end.
  void become_launcher();
  // False if nothing was added.
  bool add_rank(std::uint64_t rank);

  // Removes the temporary files of a write that was cut off.
  void discard_drafts() const;

  // Nothing more is written.
  void close() { entries_.clear(); }

 private:
  struct Entry {
    const FormatSpec& format;
    RunFile file;
    // Shared with the children that do the writing.
    bool& failed;
    bool& rename_refused;
    bool has_rank_in_path;
    std::optional<std::uint64_t> rank;  // Of a launched rank; otherwise the file is the run's.

    [[nodiscard]] bool is_due(Stage stage) const;
  };

  // A path with a slot for the rank.
  struct RankPath {
    const FormatSpec& format;
    std::string path;

    [[nodiscard]] bool is_log() const { return format.format == Format::kText; }
  };

  void add(const RankPath& wanted, std::string_view rank_name, std::optional<std::uint64_t> rank);

  const Options& options_;
  int root_pid_;
  TextOutput& text_;
  std::vector<Entry> entries_;
  std::vector<RankPath> rank_paths_;
  std::set<std::uint64_t> ranks_;
  bool is_launcher_ = false;
};

}  // namespace memwatch::watcher
