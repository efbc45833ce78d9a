// One run's place among all those that write to a path. The path holds the newest run's report, and
// an older run that overlaps it has name.PID.json. Only the file system carries what they know of
// one another, since they may be in different containers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "output/output_file.h"

namespace memwatch::watcher {

class RunFile {
 public:
  // With `yields_for_good`, a run that has lost the path does not take it back once it is free.
  RunFile(const std::filesystem::path& wanted, OutputFile::Mode mode, int root_pid,
          bool yields_for_good);

  [[nodiscard]] const OutputFile& wanted() const { return wanted_; }
  // Where the latest report went.
  [[nodiscard]] std::filesystem::path path() const;

  // A minor report replaces no other run's, and any may replace it. Returns false if the file had
  // to be written in place. Throws std::system_error.
  bool write(const report::Document& document, bool is_minor) const;

  // Removes this run's report, but not one that has replaced it.
  void withdraw() const;

 private:
  // Kept in an extended attribute of the file, where the file system has those.
  struct Stamp {
    std::int64_t started = 0;  // Nanoseconds since 1970.
    int pid = 0;
    bool is_minor = false;

    static std::optional<Stamp> of(const std::filesystem::path& path);
    [[nodiscard]] std::string text() const;
  };

  // Shared with the children that do the writing, which may be killed at any moment.
  struct History {
    int side_number = 0;  // 0 while the run has the path.
    // For files with no stamp: the last report that was written, and one that may have been.
    std::uint64_t digest = 0;
    std::uint64_t next_digest = 0;
    bool had_path = false;
  };

  [[nodiscard]] std::filesystem::path side_path(int pid, int number) const;
  [[nodiscard]] bool is_own(const std::filesystem::path& path) const;
  [[nodiscard]] bool is_held_by_newer_run() const;
  void save_overlapping_report() const;
  std::optional<bool> write_to_path(const report::Document& document, const Stamp& stamp) const;
  bool write_to_side(const report::Document& document, const Stamp& stamp) const;

  OutputFile wanted_;
  Stamp stamp_;
  bool yields_for_good_;
  std::int64_t version_at_start_;
  History* history_;
};

}  // namespace memwatch::watcher
