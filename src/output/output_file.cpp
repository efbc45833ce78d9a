#include "output/output_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <random>
#include <system_error>
#include <thread>

#include "model/text.h"

namespace memwatch::watcher {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

// The lock lasts until the descriptor is closed. Unlike flock, this tells apart writers that share
// an inherited stdout. A holder that never lets go, or a file system with no locks, costs no
// report.
void lock(const sys::Descriptor& file) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  struct flock whole{F_WRLCK, SEEK_SET, 0, 0, 0};
  while (fcntl(file.get(), F_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES) &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(2ms);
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

// An abstract socket is a lock that needs no file and ends with its holder.
bool OutputFile::claim(int root_pid) {
  if (!replaceable_) return true;
  claim_ = sys::Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX, {}};
  TextWriter(std::span(address.sun_path).subspan(1))
      << "memwatch-file-" << Hex{fs::hash_value(path_)};
  if (bind(claim_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ||
      errno != EADDRINUSE)
    return true;
  // "heap.pb.gz" must still end in ".pb.gz".
  const fs::path packing = path_.extension() == ".gz" ? path_.stem().extension() : "";
  const std::string ending = packing.string() + path_.extension().string();
  path_ = fmt::format("{}.{}{}", path_.string().substr(0, path_.string().size() - ending.size()),
                      root_pid, ending);
  return false;
}

void OutputFile::discard_draft() const { unlink(draft_.c_str()); }

bool OutputFile::write(const report::Document& document) const {
  std::error_code error;
  fs::create_directories(path_.parent_path(), error);
  if (replaceable_ && replace(document.contents)) return true;
  write_in_place(document);
  return false;
}

bool OutputFile::replace(std::string_view contents) const {
  try {
    discard_draft();
    write_all(open_to_write(draft_, O_EXCL).get(), contents);
    fs::rename(draft_, path_);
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

void OutputFile::write_in_place(const report::Document& document) const {
  const int stream = standard_stream(path_);
  const sys::Descriptor file =
      stream >= 0 ? sys::Descriptor(dup(stream)) : open_to_write(path_, O_APPEND);
  lock(file);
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
