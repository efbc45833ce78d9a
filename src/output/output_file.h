// A file that holds only whole reports, however many runs write to it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/system.h"
#include "formats/formats.h"

namespace memwatch::watcher {

// Throws std::system_error.
void write_all(int descriptor, std::string_view contents);

// Locks the whole file with fcntl's `command`, until the descriptor is closed. A holder that never
// lets go, or a file system with no locks, costs a wait and no report.
void lock(const sys::Descriptor& file, int command);

// The extended attribute that a stamp goes into.
inline constexpr const char* kStampAttribute = "user.memwatch.run";

class OutputFile {
 public:
  enum class Mode : std::uint8_t { kReplace, kAppend };

  static Mode mode_of(const FormatSpec& format) {
    return format.is_appended ? Mode::kAppend : Mode::kReplace;
  }

  OutputFile(const std::filesystem::path& wanted, Mode mode);

  // Another file in the same folder. The two are not written at the same time.
  [[nodiscard]] OutputFile beside(std::filesystem::path path) const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // False for a pipe, a device and a file that is appended to.
  [[nodiscard]] bool is_replaceable() const { return replaceable_; }

  // By rename where possible, so that a reader never sees half of it, and otherwise under a lock,
  // so that writers never mix. Returns whether it renamed. Throws std::system_error.
  bool write(const report::Document& document, std::string_view stamp = {},
             bool is_locked = false) const;

  // Makes the whole file at once, unless there is one. False also where that cannot be done.
  [[nodiscard]] bool create(const report::Document& document, std::string_view stamp) const;

  // Removes the temporary file of a write that was cut off.
  void discard_draft() const;

 private:
  bool publish_draft(std::string_view contents, std::string_view stamp, bool may_replace) const;
  void write_in_place(const report::Document& document, std::string_view stamp,
                      bool is_locked) const;

  std::filesystem::path path_;
  Mode mode_;
  std::filesystem::path draft_;
  bool replaceable_ = true;
};

// Makes the file if need be. Throws std::system_error, also for a pipe that gets no reader in 2 s.
sys::Descriptor open_to_write(const std::filesystem::path& path, int flags);

}  // namespace memwatch::watcher
