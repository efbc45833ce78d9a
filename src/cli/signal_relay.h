// Stands between a command and its caller, so that signals and the exit status pass as if it did
// not.
#pragma once

#include <sys/types.h>

#include <csignal>

namespace memwatch::cli {

// The signal state that the command should start with, and that this process changes.
class SignalState {
 public:
  SignalState() : child_action_(signal(SIGCHLD, SIG_DFL)) {
    sigfillset(&handled_);
    sigprocmask(SIG_BLOCK, &handled_, &mask_);
  }

  void restore() const {
    signal(SIGCHLD, child_action_);
    sigprocmask(SIG_SETMASK, &mask_, nullptr);
  }

  [[nodiscard]] siginfo_t next() const {
    siginfo_t info{};
    while (sigwaitinfo(&handled_, &info) < 0) {
    }
    return info;
  }

 private:
  sighandler_t child_action_;
  sigset_t handled_{};
  sigset_t mask_{};
};

// Passes signals on until the root ends, and returns its status as wait gives it. The root is left
// a zombie. While it is stopped, so is this process. Every other child is collected, as PID 1 must.
int wait_for(pid_t root, const SignalState& signals);

// Dies as the command did. PID 1 cannot, and gets the status to exit with instead.
int mirror(int status);

}  // namespace memwatch::cli
