// Which of a process's pages are in memory, from /proc/PID/pagemap.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/system.h"
#include "model/text.h"

namespace memwatch::report {

struct Range {
  std::uint64_t start;
  std::uint64_t bytes;

  [[nodiscard]] bool contains(std::uint64_t address) const { return address - start < bytes; }
};

class PageMap {
 public:
  explicit PageMap(int pid)
      : file_(open(fmt::format("/proc/{}/pagemap", pid).c_str(), O_RDONLY | O_CLOEXEC)) {}

  explicit operator bool() const { return static_cast<bool>(file_); }

  // A page that has only been read is present, as the kernel's page of zeros, but not exclusive.
  enum Bit : std::uint8_t { kExclusive = 56, kPresent = 63 };

  // From 0 to 1, by at most `samples` runs of pages spread over the range.
  [[nodiscard]] double resident_share(Range range, std::uint64_t samples, Bit bit) const {
    const std::uint64_t page_bytes = getpagesize();
    const std::uint64_t first = range.start / page_bytes;
    const std::uint64_t pages = (range.bytes + page_bytes - 1) / page_bytes;
    const std::uint64_t stride = std::max<std::uint64_t>(kRun, pages / samples + 1);
    std::uint64_t seen = 0;
    std::uint64_t present = 0;
    for (std::uint64_t done = 0; done < pages; done += stride) {
      // From the middle of each stretch, since malloc touches a block's first page.
      const std::uint64_t stretch = std::min(stride, pages - done);
      const std::uint64_t count = std::min<std::uint64_t>(kRun, stretch);
      const std::uint64_t page = first + done + (stretch - count) / 2;
      std::array<std::uint64_t, kRun> entries{};
      if (pread(file_.get(), entries.data(), count * sizeof entries[0],
                static_cast<off_t>(page * sizeof entries[0])) < 0)
        break;
      seen += count;
      present += std::ranges::count_if(
          entries, [bit](std::uint64_t entry) { return (entry >> bit & 1) != 0; });
    }
    return seen == 0 ? 0 : static_cast<double>(present) / static_cast<double>(seen);
  }

 private:
  static constexpr std::size_t kRun = 64;
  sys::Descriptor file_;
};

}  // namespace memwatch::report
