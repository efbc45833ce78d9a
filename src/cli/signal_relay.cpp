#include "cli/signal_relay.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/process_stat.h"
#include "base/system.h"
#include "base/units.h"
#include "kernel/files.h"

namespace memwatch::cli {
namespace {

// Shells add this to the number of a fatal signal.
constexpr int kSignalBase = 128;

sigset_t only(int number) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  return set;
}

// With its default action, whatever this process has inherited.
void take_signal(int number) {
  signal(number, SIG_DFL);
  const sigset_t wanted = only(number);
  raise(number);
  sigprocmask(SIG_UNBLOCK, &wanted, nullptr);
  sigprocmask(SIG_BLOCK, &wanted, nullptr);
}

bool is_stopped(pid_t pid) {
  return lower_case(ProcessStat(report::read_process_file(pid, "stat")).state()) == 't';
}

// A signal to the process group has reached the command already, and a second one often means "skip
// the clean-up". Nothing in a signal says where it was sent, but an idle child in the group gets it
// too. That child also continues this process when the command alone has been continued.
class GroupSignalProbe {
 public:
  explicit GroupSignalProbe(pid_t root) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) != 0) return;
    socket_ = sys::Descriptor(ends[0]);
    const sys::Descriptor far_end(ends[1]);
    child_ = fork();
    if (child_ != 0) return;
    close(socket_.release());
    close(STDERR_FILENO);
    prctl(PR_SET_NAME, "bystander");  // So that `pkill memwatch` is passed on.
    for (int number = 0; recv(far_end.get(), &number, sizeof number, 0) > 0;) {
      if (number == kFollowRoot) {
        follow(root, far_end);
        continue;
      }
      const sigset_t wanted = only(number);
      const timespec patience{0, 5'000'000};
      const bool got_it = sigtimedwait(&wanted, nullptr, &patience) == number;
      send(far_end.get(), &got_it, sizeof got_it, MSG_NOSIGNAL);
    }
    _exit(0);
  }

  ~GroupSignalProbe() {
    socket_ = sys::Descriptor();
    if (child_ > 0) waitpid(child_, nullptr, 0);
  }
  GroupSignalProbe(const GroupSignalProbe&) = delete;
  GroupSignalProbe& operator=(const GroupSignalProbe&) = delete;

  [[nodiscard]] bool also_got(int number) const {
    bool got_it = false;
    return send(socket_.get(), &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           recv(socket_.get(), &got_it, sizeof got_it, 0) > 0 && got_it;
  }

  // As the command has, so that the caller's shell gets its terminal back.
  void stop_with(int number) const {
    if (send(socket_.get(), &kFollowRoot, sizeof kFollowRoot, MSG_NOSIGNAL) < 0) return;
    take_signal(number);
    static_cast<void>(also_got(SIGCHLD));  // Any question ends its watch.
  }

  [[nodiscard]] pid_t pid() const { return child_; }

 private:
  static constexpr int kFollowRoot = 0;

  static void follow(pid_t root, const sys::Descriptor& parent) {
    constexpr int kPollMilliseconds = 100;
    for (pollfd question{parent.get(), POLLIN, 0}; poll(&question, 1, kPollMilliseconds) == 0;) {
      if (!is_stopped(root)) kill(getppid(), SIGCONT);
    }
  }

  sys::Descriptor socket_;
  pid_t child_ = -1;
};

}  // namespace

int wait_for(pid_t root, const SignalState& signals) {
  const GroupSignalProbe probe(root);
  for (;;) {
    siginfo_t child{};
    while (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid != 0) {
      if (child.si_pid == root) {
        return child.si_code == CLD_EXITED ? W_EXITCODE(child.si_status, 0)
                                           : W_EXITCODE(0, child.si_status);
      }
      waitpid(child.si_pid, nullptr, 0);
    }
    const siginfo_t received = signals.next();
    const int number = received.si_signo;
    if (number == SIGCHLD && waitid(P_PID, root, &child, WSTOPPED | WNOHANG) == 0 &&
        child.si_pid != 0)
      probe.stop_with(child.si_status);
    if (number == SIGCHLD || received.si_pid == probe.pid()) continue;
    if (!probe.also_got(number) || getpgid(root) != getpgrp()) kill(root, number);
  }
}

int mirror(int status) {
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  const int number = WTERMSIG(status);
  prctl(PR_SET_DUMPABLE, 0);
  take_signal(number);
  return kSignalBase + number;
}

}  // namespace memwatch::cli
