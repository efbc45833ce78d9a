#include "watcher/symbol_worker.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <utility>

#include "kernel/system_facts.h"
#include "output/outputs.h"
#include "output/shared_value.h"
#include "run/protocol.h"

namespace memwatch::watcher {
namespace {

using report::Detail;

constexpr unsigned kSecondsPerAttempt = 6;
// A named stack, with its text in every format, should fit in half of this.
constexpr std::uint64_t kRoomPerStack = 8 * kKiB;
// libdw exits with status 1 when it runs out of memory, so results start above that.
constexpr int kFirstResult = 64;

struct HelperKills {
  std::atomic<std::uint64_t> count;
  std::atomic<std::chrono::nanoseconds> latest;
};

// The count is in shared memory, since a background child has children of its own.
HelperKills& helper_kills() {
  static HelperKills& kills = make_shared_with_children<HelperKills>();
  return kills;
}

// The child's status, or none if it is still running.
std::optional<int> collect(pid_t child, int options) {
  int status = 0;
  if (waitpid(child, &status, options) == 0) return std::nullopt;
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    ++helper_kills().count;
    helper_kills().latest = sys::monotonic_time();
  }
  return status;
}

pid_t fork_disposable() {
  helper_kills();
  const pid_t child = fork();
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  return 0;
}

// Ends a background job's children with it, or one could still replace the final report with an
// older one.
void end_group(pid_t leader) {
  kill(-leader, SIGKILL);
  while (waitpid(-leader, nullptr, 0) > 0) {
  }
}

void limit_growth(std::uint64_t bytes) {
  rlimit data{};
  getrlimit(RLIMIT_DATA, &data);
  data.rlim_cur =
      std::min<rlim_t>(data.rlim_cur, report::read_footprint(getpid()).data_bytes + bytes);
  setrlimit(RLIMIT_DATA, &data);
}

void end_after(unsigned seconds) {
  sigset_t alarm_only;
  sigemptyset(&alarm_only);
  sigaddset(&alarm_only, SIGALRM);
  signal(SIGALRM, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &alarm_only, nullptr);
  alarm(seconds);
}

[[noreturn]] void attempt_and_exit(const Prepare& prepare, Detail detail, std::uint64_t headroom,
                                   sys::Descriptor preparing) {
  limit_growth(std::max(headroom / 2, kMiB));
  // What libdw prints as it gives up is not for the program's log.
  const int log = dup(STDERR_FILENO);
  point_at_nothing(STDERR_FILENO);
  end_after(kSecondsPerAttempt);
  try {
    report::Symbolizer symbolizer(detail, std::max<std::uint64_t>(headroom / kRoomPerStack, 64));
    const Delivery deliver = prepare(symbolizer);
    alarm(0);
    preparing = sys::Descriptor();
    dup2(log, STDERR_FILENO);
    // Symbols may have taken every free descriptor, and a child has no use for these.
    close(run::kListenerDescriptor);
    close(run::kSharedRunDescriptor);
    _exit(kFirstResult + deliver());
  } catch (const std::exception&) {
    _exit(1);
  }
}

}  // namespace

std::uint64_t take_helper_kills() {
  const std::uint64_t count = helper_kills().count.exchange(0);
  return sys::monotonic_time() - helper_kills().latest.load() < std::chrono::seconds(5) ? count : 0;
}

std::optional<int> SymbolWorker::attempt(const Prepare& prepare, Detail detail) const {
  const std::uint64_t headroom = read_headroom_();
  // The child closes the pipe once it has prepared, since a delivery must not be cut off.
  std::array ends = {-1, -1};
  static_cast<void>(pipe(ends.data()) == 0);
  sys::Descriptor prepared(ends[0]);
  sys::Descriptor preparing(ends[1]);
  const pid_t child = fork_disposable();
  if (child < 0) return std::nullopt;
  if (child == 0) {
    prepared = sys::Descriptor();
    attempt_and_exit(prepare, detail, headroom, std::move(preparing));
  }
  preparing = sys::Descriptor();
  const auto milliseconds =
      static_cast<int>(std::clamp<std::uint64_t>(headroom / (16 * kMiB), 2, 250));
  for (pollfd done{prepared.get(), POLLIN, 0}; prepared && poll(&done, 1, milliseconds) == 0;) {
    if (read_headroom_() >= headroom / 4) continue;
    // Stopped, it cannot begin its delivery between the last check and the kill.
    kill(child, SIGSTOP);
    siginfo_t stopped{};
    waitid(P_PID, child, &stopped, WSTOPPED | WEXITED | WNOWAIT);
    const bool is_delivering = poll(&done, 1, 0) != 0;
    kill(child, is_delivering ? SIGCONT : SIGKILL);
    if (is_delivering) break;
    waitpid(child, nullptr, 0);
    return 0;
  }
  return collect(child, 0).value_or(0);
}

int SymbolWorker::run(const Prepare& prepare) const {
  bool could_fork = true;
  for (const Detail detail : {Detail::kSourceLines, Detail::kFunctions, Detail::kAddresses}) {
    const std::optional<int> status = attempt(prepare, detail);
    could_fork = status.has_value();
    if (status && WIFEXITED(*status) && WEXITSTATUS(*status) >= kFirstResult)
      return WEXITSTATUS(*status) - kFirstResult;
  }
  // At the commit or process limit there is no child to be had, and symbol tables are safe enough.
  for (const Detail detail : {Detail::kFunctions, Detail::kAddresses}) {
    if (could_fork) break;
    try {
      report::Symbolizer symbolizer(detail);
      return prepare(symbolizer)();
    } catch (const std::exception&) {
      continue;
    }
  }
  return -1;
}

BackgroundJob::BackgroundJob(const std::function<void(int pipe)>& work) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return;
  pipe_ = sys::Descriptor(ends[0]);
  const sys::Descriptor writing_end(ends[1]);
  fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  child_ = fork_disposable();
  // Parent and child both set the group, since either may run first.
  if (child_ >= 0) setpgid(child_, 0);
  if (child_ != 0) return;
  // The job has a time limit, since whoever reads its result may have stopped reading.
  end_after(8 * kSecondsPerAttempt);
  try {
    work(writing_end.get());
  } catch (const std::exception&) {
    _exit(1);
  }
  _exit(0);
}

BackgroundJob::~BackgroundJob() {
  if (is_done()) return;
  end_group(child_);
}

bool BackgroundJob::is_done() {
  if (child_ > 0 && collect(child_, WNOHANG)) end_group(std::exchange(child_, -1));
  return child_ <= 0;
}

std::optional<std::string> BackgroundJob::text() {
  std::array<char, 4096> chunk{};
  for (;;) {
    const ssize_t size = read(pipe_.get(), chunk.data(), chunk.size());
    if (size < 0 && errno == EAGAIN) return std::nullopt;
    if (size <= 0) return text_;
    text_.append(chunk.data(), size);
  }
}

}  // namespace memwatch::watcher
