#include "cli/report_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <random>
#include <system_error>

#include "report/text.h"

namespace memwatch::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

void write_file(const fs::path& path, int flags, std::string_view contents) {
  const sys::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666));
  if (!file) throw_errno();
  write_all(file.get(), contents);
}

// An abstract socket is a lock that needs no file and ends with its holder.
bool claim(const sys::Descriptor& socket, const fs::path& path) {
  sockaddr_un address{AF_UNIX, {}};
  TextWriter(std::span(address.sun_path).subspan(1))
      << "memwatch-file-" << Hex{fs::hash_value(path)};
  return bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ||
         errno != EADDRINUSE;
}

}  // namespace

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

ReportFile::ReportFile(const fs::path& wanted, int root_pid) : path_(wanted) {
  std::error_code error;
  replaceable_ = wanted != "/dev/stdout" && wanted != "/dev/stderr" &&
                 !wanted.string().starts_with("/proc/") && !fs::is_other(wanted, error);
  if (!replaceable_) return;
  // A symbolic link stays, and its target is replaced.
  if (const fs::path target = fs::weakly_canonical(wanted, error); !error) path_ = target;
  draft_ =
      path_.parent_path() / fmt::format(".memwatch-{}-{}.tmp", root_pid, std::random_device()());
  claim_ = sys::Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  was_taken_ = !claim(claim_, path_);
  if (was_taken_)
    path_.replace_extension(fmt::format(".{}{}", root_pid, path_.extension().string()));
}

void ReportFile::discard_draft() const { unlink(draft_.c_str()); }

void ReportFile::write(std::string_view contents) const {
  if (path_ == "/dev/stdout" || path_ == "/dev/stderr") {
    write_all(path_ == "/dev/stdout" ? STDOUT_FILENO : STDERR_FILENO, contents);
    return;
  }
  if (replaceable_) {
    std::error_code error;
    fs::create_directories(path_.parent_path(), error);
    try {
      discard_draft();
      write_file(draft_, O_EXCL, contents);
      fs::rename(draft_, path_);
      return;
    } catch (const std::system_error& failure) {
      discard_draft();
      // Writing in place helps with a bind mount or a read-only folder, but not with a full disk.
      if (failure.code() == std::errc::no_space_on_device ||
          failure.code() == std::errc::file_too_large)
        throw;
    }
  }
  write_file(path_, O_TRUNC, contents);
}

}  // namespace memwatch::cli
