#include "run/fallback_output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "base/output_path.h"
#include "base/system.h"

namespace memwatch::run {
namespace {

// The reader of a full pipe may be waiting for the program to end. Returns the bytes written.
long write_some(int descriptor, std::string_view text) {
  if (sys::poll_times_out(descriptor, POLLOUT, std::chrono::seconds(2))) return 0;
  return sys::call_uninterrupted(SYS_write, descriptor, text.data(),
                                 std::min<std::size_t>(text.size(), PIPE_BUF));
}

// A closed pipe or a file-size limit would otherwise kill the program with a signal, and a terminal
// stop it. All are held back, so that a timer cannot restart the wait for ever.
bool write_without_signals(int descriptor, std::string_view text) {
  constexpr std::uint64_t kRaised = 1ULL << (SIGPIPE - 1) | 1ULL << (SIGXFSZ - 1);
  const sys::SignalsBlocked blocked;
  std::uint64_t pending = 0;
  sys::call(SYS_rt_sigpending, &pending, sizeof pending);
  while (!text.empty()) {
    const long written = write_some(descriptor, text);
    if (written <= 0) break;
    text.remove_prefix(written);
  }
  if (!text.empty()) {
    const std::uint64_t ours = kRaised & ~pending;
    const timespec now{};
    sys::call(SYS_rt_sigtimedwait, &ours, nullptr, &now, sizeof ours);
  }
  return text.empty();
}

}  // namespace

void FallbackOutput::remember_stderr() {
  struct stat status{};
  had_stderr_ = sys::call(SYS_fstat, STDERR_FILENO, &status) == 0;
  device_ = status.st_dev;
  inode_ = status.st_ino;
}

void FallbackOutput::use_log(std::string_view pattern, const char* const* environment) {
  if (pattern.empty()) return;
  TextWriter path(log_);
  expand_output_path(pattern, sys::process_id(), environment, path);
}

void FallbackOutput::hold_stderr() {
  // Above the numbers that scripts pick, and the 255 that bash does.
  constexpr rlim_t kOutOfTheWay = 900;
  // Under a lower limit than this, the program may need every one.
  constexpr rlim_t kFewestToShare = 16;
  rlimit files{};
  sys::call(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &files);
  if (!is_stderr(STDERR_FILENO) || files.rlim_cur < kFewestToShare) return;
  const long held = sys::call(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC,
                              std::min(kOutOfTheWay, files.rlim_cur - 1));
  held_ = held < 0 ? 0 : static_cast<int>(held);
}

void FallbackOutput::release_stderr() {
  if (held_ != 0 && is_stderr(held_)) sys::call(SYS_close, held_);
  held_ = 0;
}

void FallbackOutput::write(std::string_view text) {
  if (text.empty()) return;
  if (log_[0] != '\0') {
    constexpr int kFlags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    const sys::Descriptor log(sys::call(SYS_openat, AT_FDCWD, log_.data(), kFlags, 0666));
    if (log && write_without_signals(log.get(), text)) return;
    TextBuffer<512> complaint;
    complaint << "memwatch: cannot write MEMWATCH_LOG file " << Printable{field_text(log_)};
    write_to_stderr(complaint.view());
    write_to_stderr("; using stderr\n");
    log_[0] = '\0';
  }
  write_to_stderr(text);
}

bool FallbackOutput::is_stderr(int descriptor) const {
  struct stat status{};
  return had_stderr_ && sys::call(SYS_fstat, descriptor, &status) == 0 &&
         status.st_dev == device_ && status.st_ino == inode_;
}

void FallbackOutput::write_to_stderr(std::string_view text) const {
  // The program may have given either number to a file of its own.
  if (is_stderr(STDERR_FILENO)) {
    write_without_signals(STDERR_FILENO, text);
  } else if (held_ != 0 && is_stderr(held_)) {
    write_without_signals(held_, text);
  }
}

}  // namespace memwatch::run
