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

class OutputFile {
 public:
  enum class Mode : std::uint8_t { kReplace, kAppend };

  static Mode mode_of(const FormatSpec& format) {
    return format.is_appended ? Mode::kAppend : Mode::kReplace;
  }

  OutputFile(const std::filesystem::path& wanted, Mode mode);

  // Reserves the path for a run's life. False when another live run has the path; this one then has
  // name.PID.json.
  bool claim(int root_pid);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // False for a pipe, a device and a file that is appended to.
  [[nodiscard]] bool is_replaceable() const { return replaceable_; }

  // By rename where possible, so that a reader never sees half of it, and otherwise under a lock,
  // so that writers never mix. Returns whether it renamed. Throws std::system_error.
  bool write(const report::Document& document) const;

  // Removes the temporary file of a write that was cut off.
  void discard_draft() const;

 private:
  bool replace(std::string_view contents) const;
  void write_in_place(const report::Document& document) const;

  std::filesystem::path path_;
  Mode mode_;
  std::filesystem::path draft_;
  bool replaceable_ = true;
  sys::Descriptor claim_;
};

// Makes the file if need be. Throws std::system_error, also for a pipe that gets no reader in 2 s.
sys::Descriptor open_to_write(const std::filesystem::path& path, int flags);

}  // namespace memwatch::watcher
