#include "kernel/process_handle.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <optional>
#include <string>

#include "base/process_stat.h"
#include "kernel/files.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

// The first version of struct pidfd_info, from linux/pidfd.h.
struct PidfdInfo {
  std::uint64_t mask;
  std::uint64_t cgroup_id;
  std::array<std::uint32_t, 11> ids;
  std::int32_t exit_status;
};
constexpr std::uint64_t kInfoExit = 1 << 3;
constexpr unsigned long kGetInfo = _IOWR(0xFF, 11, PidfdInfo);

std::optional<int> collected_status(int pidfd) {
  PidfdInfo info{kInfoExit, 0, {}, 0};
  if (ioctl(pidfd, kGetInfo, &info) != 0 || (info.mask & kInfoExit) == 0) return std::nullopt;
  return info.exit_status;
}

std::optional<int> zombie_status(int pid) {
  const std::string text = read_process_file(pid, "stat");
  const ProcessStat stat(text);
  // A first thread that ended before the others is a zombie too.
  if (stat.state() != 'Z' || stat.number(ProcessStat::kThreadCount) != 1U) return std::nullopt;
  return static_cast<int>(stat.number(ProcessStat::kExitStatus).value_or(0));
}

// Linux shows 0 to those who may not trace the process. gVisor shows 0 to all, as it does for the
// field before, the end of the environment, which is never 0 for a live process.
bool shows_status(int pid) {
  const std::string own = read_process_file(getpid(), "stat");
  return ProcessStat(own).number(ProcessStat::kExitStatus - 1).value_or(0) != 0 &&
         access(fmt::format("/proc/{}/io", pid).c_str(), R_OK) == 0;
}

}  // namespace

ProcessHandle::ProcessHandle(int pid, sys::Descriptor pidfd)
    : pid_(pid), pidfd_(pidfd ? pidfd.release() : sys::call(SYS_pidfd_open, pid, 0)) {}

bool has_ended(int pid) {
  return (kill(pid, 0) != 0 && errno == ESRCH) || zombie_status(pid).has_value();
}

End ProcessHandle::end() const {
  std::optional<int> status = zombie_status(pid_);
  if (status == 0 && !shows_status(pid_)) status.reset();
  if (!status) status = collected_status(pidfd_.get());
  if (!status) return {End::kUnknown, 0};
  return End::from_status(*status);
}

}  // namespace memwatch::report
