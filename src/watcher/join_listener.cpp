#include "watcher/join_listener.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>
#include <thread>
#include <utility>

namespace memwatch::watcher {
namespace {

using namespace report;
using run::kListenerDescriptor;
using run::kRootHandleDescriptor;

// Anyone on the machine can connect, so silent callers must not use up the descriptors.
constexpr std::size_t kMostCallers = 256;
constexpr std::size_t kMostQueries = 8;
// How often processes with no pidfd are checked.
constexpr int kPollMilliseconds = 100;
// How long a caller may go unnoticed when there is no thread.
constexpr std::chrono::milliseconds kLookInterval(2);

bool is_pipe_of_owner(const sys::Descriptor& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 && S_ISFIFO(status.st_mode) &&
         (status.st_uid == geteuid() || status.st_uid == 0);
}

}  // namespace

JoinListener::JoinListener(run::SharedRun& run, int root_pid,
                           std::shared_ptr<report::LedgerFile> root_ledger)
    : run_(run), root_pid_(root_pid) {
  // Before anything else can take that number.
  sys::Descriptor root(fcntl(kRootHandleDescriptor, F_GETFD) < 0 ? -1 : kRootHandleDescriptor);
  poller_ = sys::Descriptor(epoll_create1(EPOLL_CLOEXEC));
  if (!poller_) throw std::system_error(errno, std::generic_category(), "epoll_create1");
  fcntl(kListenerDescriptor, F_SETFL, O_NONBLOCK);
  watch(kListenerDescriptor, -kListenerDescriptor);
  admit(root_pid, std::move(root_ledger), std::move(root));
}

void JoinListener::start_thread() {
  // The watcher inherits the program's limit on address space.
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 256 * kKiB);
  pthread_setattr_default_np(&small_stack);
  try {
    std::thread([this] {
      for (;;) {
        static_cast<void>(is_ready(kPollMilliseconds));
        const std::scoped_lock lock(mutex_);
        serve();
      }
    }).detach();
    has_thread_ = true;
  } catch (const std::system_error&) {
    has_thread_ = false;  // `ulimit -u`, pids.max, or a sandbox's rule.
  }
}

void JoinListener::wait_for_wake(std::uint32_t wakes, std::chrono::nanoseconds longest) {
  if (has_thread_) {
    sys::wait_while_equal(run_.wake_count, wakes, longest);
    return;
  }
  // No call waits for a futex and descriptors together, and a newcomer cannot reach the futex.
  const auto deadline = sys::monotonic_time() + longest;
  for (auto left = longest; left.count() > 0 && run_.wake_count.load() == wakes;
       left = deadline - sys::monotonic_time()) {
    sys::wait_while_equal(run_.wake_count, wakes,
                          std::min<std::chrono::nanoseconds>(left, kLookInterval));
    if (is_ready(0)) serve();
  }
}

bool JoinListener::is_ready(int milliseconds) const {
  pollfd ready{poller_.get(), POLLIN, 0};
  return poll(&ready, 1, milliseconds) > 0;
}

std::vector<Change> JoinListener::take_changes() {
  const std::scoped_lock lock(mutex_);
  serve();
  return std::exchange(changes_, {});
}

std::vector<Query> JoinListener::take_queries() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(queries_, {});
}

// A tag is a member's process id, or minus a socket's descriptor.
void JoinListener::watch(int descriptor, std::int64_t tag) {
  epoll_event event{EPOLLIN | EPOLLET, {.u64 = static_cast<std::uint64_t>(tag)}};
  epoll_ctl(poller_.get(), EPOLL_CTL_ADD, descriptor, &event);
}

void JoinListener::serve() {
  std::array<epoll_event, 64> events{};
  for (int count = 0; (count = epoll_wait(poller_.get(), events.data(), events.size(), 0)) > 0;) {
    for (const epoll_event& event : std::span(events).first(count)) {
      const auto tag = static_cast<int>(static_cast<std::int64_t>(event.data.u64));
      if (tag > 0) {
        retire(tag, std::nullopt);
      } else if (const auto caller = callers_.extract(-tag)) {
        read_hello(caller.mapped());
      }
    }
  }
  accept_callers();

  std::vector<int> ended;
  for (const auto& [pid, member] : members_) {
    if (member.handle.descriptor() < 0 && has_ended(pid)) ended.push_back(pid);
  }
  for (const int pid : ended) retire(pid, std::nullopt);
}

void JoinListener::accept_callers() {
  while (sys::Descriptor caller{
      accept4(kListenerDescriptor, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    pollfd has_spoken{caller.get(), POLLIN, 0};
    if (poll(&has_spoken, 1, 0) > 0) {
      read_hello(caller);
      continue;
    }
    if (callers_.size() == kMostCallers) callers_.erase(callers_.begin());
    const int descriptor = caller.get();
    watch(descriptor, -descriptor);
    callers_.emplace(descriptor, std::move(caller));
  }
}

void JoinListener::read_hello(const sys::Descriptor& caller) {
  // A report's child may hold a copy of the descriptor, so closing it would not do this.
  epoll_ctl(poller_.get(), EPOLL_CTL_DEL, caller.get(), nullptr);
  run::Hello hello{};
  sys::Descriptor file =
      run::receive_message(caller.get(), std::as_writable_bytes(std::span(&hello, 1)));
  if (!file && !sys::Descriptor(dup(caller.get()))) ran_out_of_descriptors_ = true;
  ucred peer{};
  socklen_t size = sizeof peer;
  if (!file || hello.layout_tag != run::layout_tag() ||
      getsockopt(caller.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
    return;
  // gVisor answers with the asker's own credentials. What the caller sent then stands for them.
  const bool is_peer_known = peer.pid != getpid();
  if (hello.kind != run::Hello::kJoin) {
    const bool is_owner =
        is_peer_known ? peer.uid == geteuid() || peer.uid == 0 : is_pipe_of_owner(file);
    if (!is_owner || queries_.size() == kMostQueries) return;
    queries_.push_back({hello, std::move(file)});
    run_.wake_watcher();
    return;
  }
  if (hello.secret != run_.secret) return;
  try {
    auto ledger = report::LedgerFile::adopt(std::move(file));
    if (ledger == nullptr) return;
    if (!is_peer_known) peer.pid = ledger->header().pid;
    if (peer.pid <= 0) return;
    retire(peer.pid, End{End::kExec, 0});
    admit(peer.pid, std::move(ledger), sys::Descriptor());
  } catch (const std::bad_alloc&) {
    return;  // The process gets no welcome, and reports for itself.
  }
  const run::Welcome welcome{peer.pid == root_pid_};
  run::send_message(caller.get(), std::as_bytes(std::span(&welcome, 1)), run::kSharedRunDescriptor);
}

void JoinListener::admit(int pid, std::shared_ptr<report::LedgerFile> ledger,
                         sys::Descriptor pidfd) {
  changes_.push_back({pid, ledger, std::nullopt});
  const Member& member =
      members_.emplace(pid, Member{std::move(ledger), ProcessHandle(pid, std::move(pidfd))})
          .first->second;
  watch(member.handle.descriptor(), pid);
}

void JoinListener::retire(int pid, std::optional<End> end) {
  const auto entry = members_.extract(pid);
  if (!entry) return;
  const Member& member = entry.mapped();
  epoll_ctl(poller_.get(), EPOLL_CTL_DEL, member.handle.descriptor(), nullptr);
  ledger::Header& header = member.ledger->header();
  if (!end) end = member.handle.end();
  // A process can still be killed after it has called exit.
  if (header.exited.load() != 0 && end->kind != End::kSignal)
    end = End{End::kExit, header.exit_code.get()};
  run_.remove(header);
  changes_.push_back({pid, member.ledger, end});

  if (pid == root_pid_ && end->kind != End::kExec) root_pid_ = 0;
  run_.wake_watcher();
}

}  // namespace memwatch::watcher
