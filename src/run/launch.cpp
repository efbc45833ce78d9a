#include "run/launch.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>

#include "base/output_path.h"
#include "base/system.h"
#include "base/units.h"
#include "run/protocol.h"

namespace memwatch::run {
namespace {

// The two helper processes share the caller's memory until the watcher's exec, so they make raw
// system calls only. This holds their stacks and everything they need.
struct Launch {
  alignas(16) std::array<std::byte, 16 * kKiB> middle_stack;
  alignas(16) std::array<std::byte, 16 * kKiB> watcher_stack;
  std::array<char, PATH_MAX> path;
  int root_pid;
  std::array<char, 16> root_pid_text;
  std::array<const char*, 4096> environment;
  WatcherDescriptors descriptors;
  bool middle_stays;
  int result;
};

bool find_beside(std::string_view library_path, Launch& launch) {
  library_path.remove_suffix(base_name(library_path).size());
  // A build tree, prefix/lib, prefix/lib/x86_64-linux-gnu.
  for (const std::string_view place : {"memwatch", "../bin/memwatch", "../../bin/memwatch"}) {
    TextWriter path(launch.path);
    write_absolute_path(library_path, path);
    path << place;
    struct stat status{};
    if (sys::call(SYS_newfstatat, AT_FDCWD, path.c_str(), &status, 0) == 0 &&
        S_ISREG(status.st_mode))
      return true;
  }
  return false;
}

bool find_watcher(std::string_view library_path, Launch& launch) {
  if (find_beside(library_path, launch)) return true;
  // The library may have been preloaded through a symbolic link.
  TextWriter(launch.path) << library_path;
  const sys::Descriptor library(
      sys::call(SYS_openat, AT_FDCWD, launch.path.data(), O_PATH | O_CLOEXEC));
  TextBuffer<32> link;
  link << "/proc/self/fd/" << library.get();
  std::array<char, PATH_MAX> target{};
  return sys::call(SYS_readlinkat, AT_FDCWD, link.c_str(), target.data(), target.size()) > 0 &&
         find_beside(field_text(target), launch);
}

// The loader's settings are meant for the program, and could preload into or break the watcher.
void copy_environment(const char* const* environment, Launch& launch) {
  std::size_t count = 0;
  for (const bool options : {true, false}) {
    for (const char* const* entry = environment; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      if (text.starts_with("MEMWATCH_") != options || text.starts_with("LD_")) continue;
      if (count + 1 < launch.environment.size()) launch.environment[count++] = *entry;
    }
  }
}

// Keeps stdout, for paths such as /dev/stdout, and stderr.
bool arrange_descriptors(const WatcherDescriptors& given) {
  constexpr int kFirstFree = kRootLedgerDescriptor + 1;
  std::array sources = {given.listener, given.shared_run, given.root_ledger};
  for (int& source : sources) {
    const sys::Descriptor original(source);
    source = static_cast<int>(sys::call(SYS_fcntl, source, F_DUPFD, kFirstFree));
  }
  int target = kListenerDescriptor;
  for (const int source : sources) {
    if (sys::call(SYS_dup3, source, target++, 0) < 0) return false;
  }
  sys::close_from(kFirstFree);
  sys::call(SYS_close, STDIN_FILENO);
  return true;
}

int become_watcher(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  // The program's limit on descriptors may leave no room to work in.
  rlimit files{};
  sys::call(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &files);
  files.rlim_cur = files.rlim_max;
  sys::call(SYS_prlimit64, 0, RLIMIT_NOFILE, &files, nullptr);

  const std::array<const char*, 4> arguments = {"memwatch", "watch", launch.root_pid_text.data()};
  launch.result = -EMFILE;
  if (arrange_descriptors(launch.descriptors)) {
    // A second listen makes the kernel name this process, not the root, to whoever connects.
    sys::call(SYS_listen, kListenerDescriptor, SOMAXCONN);
    // The root's pidfd is opened while the root still waits: by the time the watcher has loaded,
    // the root may be dead and collected.
    const long root = sys::call(SYS_pidfd_open, launch.root_pid, 0);
    if (root >= 0) sys::call(SYS_dup3, root, kRootHandleDescriptor, 0);
    launch.result = 0;
    launch.result = static_cast<int>(
        sys::call(SYS_execve, launch.path.data(), arguments.data(), launch.environment.data()));
  }
  return 1;
}

int become_middle(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  sys::call(SYS_setsid);  // Ctrl-C and a kill of the program's group must spare the watcher.
  const int watcher =
      clone(become_watcher, launch.watcher_stack.end(), CLONE_VM | CLONE_VFORK | SIGCHLD, &launch);
  if (launch.result == 0) launch.result = watcher < 0 ? -errno : watcher;
  if (launch.middle_stays) sys::close_from(0);
  if (watcher > 0 && (launch.middle_stays || launch.result < 0)) {
    sys::call_uninterrupted(SYS_wait4, watcher, nullptr, 0, nullptr);
  }
  return 0;
}

bool adopts_orphans() {
  int is_subreaper = 0;
  sys::call(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
  return is_subreaper != 0 || sys::process_id() == 1;
}

int start_middle(Launch& launch) {
  const sys::SignalsBlocked no_handler_on_the_helpers_stacks;
  // An orphaned watcher would come back to a program that adopts orphans, so there the middle
  // process stays. Its exit signal of 0 hides it from wait.
  launch.middle_stays = adopts_orphans();
  // A debugger would announce a traced clone, or follow it in place of the program.
  const int flags = CLONE_UNTRACED | (launch.middle_stays ? 0 : CLONE_VM | CLONE_VFORK);
  const int middle = clone(become_middle, launch.middle_stack.end(), flags, &launch);
  if (middle < 0) return -errno;
  if (launch.middle_stays) return middle;
  sys::call_uninterrupted(SYS_wait4, middle, nullptr, __WCLONE, nullptr);
  return launch.result;
}

}  // namespace

int launch_watcher(int root_pid, std::string_view library_path, const char* const* environment,
                   WatcherDescriptors descriptors) {
  auto* launch = reinterpret_cast<Launch*>(sys::map_private(sizeof(Launch)));
  if (launch == nullptr) return -ENOMEM;
  int result = -ENOENT;
  if (find_watcher(library_path, *launch)) {
    launch->root_pid = root_pid;
    TextWriter(launch->root_pid_text) << root_pid;
    copy_environment(environment, *launch);
    launch->descriptors = descriptors;
    result = start_middle(*launch);
  }
  sys::unmap(launch, sizeof(Launch));
  return result;
}

}  // namespace memwatch::run
