#include "output/output_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <random>
#include <system_error>
#include <thread>

#include "model/text.h"

namespace memwatch::watcher {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

void set_stamp(const sys::Descriptor& file, std::string_view stamp) {
  if (!stamp.empty()) fsetxattr(file.get(), kStampAttribute, stamp.data(), stamp.size(), 0);
}

// The descriptor that a path stands for, or -1. Opening it anew would give a redirected stream a
// second file position.
int standard_stream(const fs::path& path) {
  return path == "/dev/stdout" ? STDOUT_FILENO : path == "/dev/stderr" ? STDERR_FILENO : -1;
}

// GitHub drops a step summary of over 1 MiB whole, so the tables are left out first, then runs with
// no findings, then everything.
std::string_view fitted_to_step_summary(const report::Document& document,
                                        std::uint64_t used_bytes) {
  // The last part is left to the step's other writers, and to runs that append at the same time.
  constexpr std::uint64_t kRoomForTables = 512 * kKiB;
  constexpr std::uint64_t kRoomForCleanRuns = 704 * kKiB;
  constexpr std::uint64_t kRoomForFindings = 896 * kKiB;
  const std::string_view whole = document.contents;
  if (used_bytes + whole.size() <= kRoomForTables) return whole;
  const std::string_view brief = whole.substr(0, document.brief_size);
  const std::uint64_t room = document.has_findings ? kRoomForFindings : kRoomForCleanRuns;
  return used_bytes + brief.size() <= room ? brief : "";
}

}  // namespace

void lock(const sys::Descriptor& file, int command) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  struct flock whole{F_WRLCK, SEEK_SET, 0, 0, 0};
  while (fcntl(file.get(), command, &whole) != 0 && (errno == EAGAIN || errno == EACCES) &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(2ms);
}

sys::Descriptor open_to_write(const fs::path& path, int flags) {
  using namespace std::chrono_literals;
  // A blocking open of a named pipe that nobody reads would keep the watcher for ever.
  for (auto waited = 0ms; waited < 2s; waited += 10ms) {
    sys::Descriptor file(
        open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | flags, 0666));
    if (file) return file;
    if (errno != ENXIO) throw_errno();
    std::this_thread::sleep_for(10ms);
  }
  throw std::system_error(std::make_error_code(std::errc::broken_pipe));
}

void write_all(int descriptor, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = ::write(descriptor, contents.data(), contents.size());
    if (written >= 0) {
      contents.remove_prefix(written);
    } else if (pollfd room{descriptor, POLLOUT, 0}; errno != EAGAIN || poll(&room, 1, -1) < 0) {
      throw_errno();
    }
  }
}

OutputFile::OutputFile(const fs::path& wanted, Mode mode) : path_(wanted), mode_(mode) {
  std::error_code error;
  replaceable_ = mode == Mode::kReplace && standard_stream(wanted) < 0 &&
                 !wanted.string().starts_with("/proc/") && !fs::is_other(wanted, error);
  if (!replaceable_) return;
  // A symbolic link stays, and its target is replaced.
  if (const fs::path target = fs::weakly_canonical(wanted, error); !error) path_ = target;
  draft_ =
      path_.parent_path() / fmt::format(".memwatch-{}-{}.tmp", getpid(), std::random_device()());
}

OutputFile OutputFile::beside(fs::path path) const {
  OutputFile other = *this;
  other.path_ = std::move(path);
  return other;
}

void OutputFile::discard_draft() const { unlink(draft_.c_str()); }

bool OutputFile::write(const report::Document& document, std::string_view stamp,
                       bool is_locked) const {
  std::error_code error;
  fs::create_directories(path_.parent_path(), error);
  if (replaceable_ && publish_draft(document.contents, stamp, true)) return true;
  write_in_place(document, stamp, is_locked);
  return false;
}

bool OutputFile::create(const report::Document& document, std::string_view stamp) const {
  std::error_code error;
  fs::create_directories(path_.parent_path(), error);
  return publish_draft(document.contents, stamp, false);
}

bool OutputFile::publish_draft(std::string_view contents, std::string_view stamp,
                               bool may_replace) const {
  try {
    discard_draft();
    {
      const sys::Descriptor draft = open_to_write(draft_, O_EXCL);
      write_all(draft.get(), contents);
      set_stamp(draft, stamp);
    }
    if (may_replace) {
      fs::rename(draft_, path_);
    } else if (renameat2(AT_FDCWD, draft_.c_str(), AT_FDCWD, path_.c_str(), RENAME_NOREPLACE) !=
               0) {
      // NFS has only this way.
      fs::create_hard_link(draft_, path_);
      discard_draft();
    }
    return true;
  } catch (const std::system_error& failure) {
    discard_draft();
    // Writing in place helps with a bind mount or a read-only folder, but not with a full disk.
    if (failure.code() == std::errc::no_space_on_device ||
        failure.code() == std::errc::file_too_large)
      throw;
    return false;
  }
}

void OutputFile::write_in_place(const report::Document& document, std::string_view stamp,
                                bool is_locked) const {
  const int stream = standard_stream(path_);
  const sys::Descriptor file =
      stream >= 0 ? sys::Descriptor(dup(stream)) : open_to_write(path_, O_APPEND);
  // Unlike flock, this tells apart writers that share an inherited stdout.
  if (!is_locked) lock(file, F_SETLK);
  set_stamp(file, stamp);
  struct stat status{};
  const bool has_text = stream < 0 && fstat(file.get(), &status) == 0 && status.st_size != 0;
  if (has_text && mode_ == Mode::kReplace && ftruncate(file.get(), 0) != 0) throw_errno();
  std::error_code ignored;
  const bool is_step_summary =
      mode_ == Mode::kAppend &&
      fs::equivalent(path_, find_variable(environ, "GITHUB_STEP_SUMMARY"), ignored);
  write_all(file.get(),
            is_step_summary ? fitted_to_step_summary(document, status.st_size) : document.contents);
}

}  // namespace memwatch::watcher
