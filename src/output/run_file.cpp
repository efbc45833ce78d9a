#include "output/run_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <chrono>
#include <fstream>
#include <iterator>
#include <numeric>
#include <sstream>

#include "base/file_version.h"
#include "model/text.h"
#include "output/shared_value.h"

namespace memwatch::watcher {
namespace {

namespace fs = std::filesystem;

// Each further try means that another run wrote in between.
constexpr int kMostTries = 1000;

std::int64_t now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

template <class Iterator>
std::uint64_t digest_of(Iterator first, Iterator last) {
  return std::accumulate(first, last, std::uint64_t{1}, hash_step);
}

bool is_absent(const fs::path& path) {
  std::error_code error;
  return !fs::exists(fs::symlink_status(path, error));
}

// False for an empty file, such as mktemp leaves.
bool holds_something(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size != 0;
}

// Locks the file that is at the path once the lock has been won. There is no lock on one that is
// missing, or that may only be renamed over.
sys::Descriptor lock_present_file(const fs::path& path) {
  for (int tries = 0; tries < kMostTries; ++tries) {
    sys::Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file) break;
    // Reading the file, and closing it again, would drop a lock that is the process's.
    lock(file, F_OFD_SETLK);
    struct stat locked{};
    struct stat present{};
    if (fstat(file.get(), &locked) != 0 ||
        (stat(path.c_str(), &present) == 0 && locked.st_ino == present.st_ino))
      return file;
  }
  return sys::Descriptor();
}

}  // namespace

std::optional<RunFile::Stamp> RunFile::Stamp::of(const fs::path& path) {
  std::array<char, 64> text{};
  if (getxattr(path.c_str(), kStampAttribute, text.data(), text.size() - 1) <= 0)
    return std::nullopt;
  Stamp stamp;
  std::istringstream fields(text.data());
  if (!(fields >> stamp.started >> stamp.pid >> stamp.is_minor)) return std::nullopt;
  return stamp;
}

std::string RunFile::Stamp::text() const {
  return fmt::format("{} {} {:d}", started, pid, is_minor);
}

RunFile::RunFile(const fs::path& wanted, OutputFile::Mode mode, int root_pid, bool yields_for_good)
    : wanted_(wanted, mode),
      stamp_{now(), root_pid},
      yields_for_good_(yields_for_good),
      version_at_start_(sys::file_version(wanted_.path().c_str())),
      history_(&make_shared_with_children<History>()) {}

fs::path RunFile::path() const {
  return history_->side_number == 0 ? wanted_.path() : side_path(stamp_.pid, history_->side_number);
}

// Roots in different containers often have one pid, so there is also name.PID-2.json.
fs::path RunFile::side_path(int pid, int number) const {
  const fs::path& path = wanted_.path();
  // "heap.pb.gz" must still end in ".pb.gz".
  const fs::path packing = path.extension() == ".gz" ? path.stem().extension() : "";
  const std::string ending = packing.string() + path.extension().string();
  return fmt::format("{}.{}{}{}", path.string().substr(0, path.string().size() - ending.size()),
                     pid, number == 1 ? "" : fmt::format("-{}", number), ending);
}

bool RunFile::is_own(const fs::path& path) const {
  if (const std::optional stamp = Stamp::of(path))
    return stamp->started == stamp_.started && stamp->pid == stamp_.pid;
  if (history_->next_digest == 0) return false;
  std::ifstream file(path, std::ios::binary);
  const std::uint64_t digest = digest_of<std::istreambuf_iterator<char>>(file, {});
  if (!file || (digest != history_->digest && digest != history_->next_digest)) return false;
  history_->digest = digest;
  return true;
}

bool RunFile::is_held_by_newer_run() const {
  const std::optional other = Stamp::of(wanted_.path());
  // Without stamps, a run is as new as its first report.
  if (!other) return history_->had_path && holds_something(wanted_.path());
  // A stamp from the future is from another clock, and would keep the path from every run.
  return !other->is_minor && other->started > stamp_.started &&
         (history_->had_path || other->started <= now());
}

// The older run may have ended, and could then not write its report again.
void RunFile::save_overlapping_report() const {
  const fs::path& path = wanted_.path();
  const Stamp other = Stamp::of(path).value_or(Stamp{0, stamp_.pid});
  if (other.is_minor || !holds_something(path) ||
      sys::file_version(path.c_str()) == version_at_start_)
    return;
  for (int number = 1; number <= kMostTries; ++number) {
    const fs::path side = side_path(other.pid, number);
    // A copy, since the file may be a mount, or about to be rewritten in place.
    std::error_code error;
    if (fs::copy_file(path, side, error) && other.started != 0) {
      const std::string text = other.text();
      setxattr(side.c_str(), kStampAttribute, text.data(), text.size(), 0);
    }
    if (error != std::errc::file_exists) return;
  }
}

// None if the path is another run's.
std::optional<bool> RunFile::write_to_path(const report::Document& document,
                                           const Stamp& stamp) const {
  const fs::path& path = wanted_.path();
  if (is_absent(path)) {
    history_->next_digest = digest_of(document.contents.begin(), document.contents.end());
    if (wanted_.create(document, stamp.text())) return true;
  }
  const sys::Descriptor locked = lock_present_file(path);
  if (!is_own(path)) {
    if (stamp.is_minor ? holds_something(path) : is_held_by_newer_run()) return std::nullopt;
    save_overlapping_report();
  }
  history_->next_digest = digest_of(document.contents.begin(), document.contents.end());
  return wanted_.write(document, stamp.text(), static_cast<bool>(locked));
}

bool RunFile::write_to_side(const report::Document& document, const Stamp& stamp) const {
  for (int number = 1;; ++number) {
    const OutputFile side = wanted_.beside(side_path(stamp_.pid, number));
    const bool is_free = is_absent(side.path());
    if (!is_free && !is_own(side.path())) continue;
    history_->next_digest = digest_of(document.contents.begin(), document.contents.end());
    if (is_free && side.create(document, stamp.text())) {
      history_->side_number = number;
      return true;
    }
    if (is_free && !is_absent(side.path())) continue;
    history_->side_number = number;
    return side.write(document, stamp.text());
  }
}

bool RunFile::write(const report::Document& document, bool is_minor) const {
  if (!wanted_.is_replaceable()) return wanted_.write(document);
  const Stamp stamp{stamp_.started, stamp_.pid, is_minor};
  std::optional<bool> renamed;
  if (history_->side_number == 0 || !yields_for_good_) renamed = write_to_path(document, stamp);
  if (renamed) {
    std::error_code ignored;
    if (history_->side_number != 0) fs::remove(path(), ignored);
    history_->side_number = 0;
    history_->had_path |= !is_minor && !document.contents.empty();
  } else if (is_minor) {
    return true;
  } else {
    renamed = write_to_side(document, stamp);
  }
  history_->digest = history_->next_digest;
  return *renamed;
}

void RunFile::withdraw() const {
  if (!wanted_.is_replaceable()) return;
  // A newer run may have saved a copy.
  for (const fs::path& place : {path(), side_path(stamp_.pid, 1)}) {
    const sys::Descriptor locked = lock_present_file(place);
    std::error_code ignored;
    if (is_own(place)) fs::remove(place, ignored);
  }
}

}  // namespace memwatch::watcher
