// A file that always holds one whole report.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/system.h"

namespace memwatch::cli {

// Throws std::system_error.
void write_all(int descriptor, std::string_view contents);

class ReportFile {
 public:
  // When another live run has the path, this one takes name.PID.json instead.
  ReportFile(const std::filesystem::path& wanted, int root_pid);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool was_taken() const { return was_taken_; }

  // False for a pipe or a device, which gets only the final report.
  [[nodiscard]] bool is_replaceable() const { return replaceable_; }

  // By rename where possible, so that a reader never sees half of it. Throws std::system_error.
  void write(std::string_view contents) const;

  // For a write that was cut off.
  void discard_draft() const;

 private:
  std::filesystem::path path_;
  std::filesystem::path draft_;
  bool replaceable_ = true;
  bool was_taken_ = false;
  sys::Descriptor claim_;
};

}  // namespace memwatch::cli
