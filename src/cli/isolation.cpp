#include "cli/isolation.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <optional>

namespace memwatch::cli {
namespace {

using report::Detail;
using Prepare = std::function<Delivery(report::Symbolizer&)>;

constexpr unsigned kSecondsPerAttempt = 6;
constexpr int kFailed = 64;

[[noreturn]] void attempt_and_exit(const Prepare& prepare, Detail detail) {
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t alarm_only;
  sigemptyset(&alarm_only);
  sigaddset(&alarm_only, SIGALRM);
  signal(SIGALRM, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &alarm_only, nullptr);
  alarm(kSecondsPerAttempt);
  try {
    report::Symbolizer symbolizer(detail);
    const Delivery deliver = prepare(symbolizer);
    alarm(0);
    _exit(kFailed + 1 + deliver());
  } catch (const std::exception&) {
    _exit(kFailed);
  }
}

std::optional<int> attempt_in_child(const Prepare& prepare, Detail detail) {
  const pid_t child = fork();
  if (child == 0) attempt_and_exit(prepare, detail);
  int status = 0;
  // libdw exits with status 1 when it runs out of memory, so results are shifted clear of that.
  if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status) ||
      WEXITSTATUS(status) <= kFailed) {
    return std::nullopt;
  }
  return WEXITSTATUS(status) - kFailed - 1;
}

}  // namespace

int prepare_and_deliver(const Prepare& prepare) {
  for (const Detail detail : {Detail::kSourceLines, Detail::kFunctions}) {
    if (const auto result = attempt_in_child(prepare, detail)) return *result;
  }
  try {
    report::Symbolizer symbolizer(Detail::kAddresses);
    return prepare(symbolizer)();
  } catch (const std::exception&) {
    return -1;
  }
}

}  // namespace memwatch::cli
