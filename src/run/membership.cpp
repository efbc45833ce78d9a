#include "run/membership.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstddef>

#include "base/options.h"
#include "base/process_stat.h"
#include "base/units.h"
#include "run/launch.h"
#include "run/protocol.h"

namespace memwatch::run {
namespace {

using namespace std::chrono_literals;

// MEMWATCH_RUN is "NAME:SECRET:NETWORK:ROOT:START", where the last two tell the root from every
// other process, or this and the root's process id when there is no watcher. A run with a gate
// adds "/DIGEST/ROOT".
constexpr std::string_view kAlone = "alone";

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

// The watcher gives up on symbols well before this.
constexpr auto kLongestWait = 20s;
constexpr auto kLongestJoin = 2s;
constexpr auto kWaitStep = 50ms;

bool fill_with_random_letters(std::span<char> text) {
  if (sys::call(SYS_getrandom, text.data(), text.size(), GRND_NONBLOCK) < 0) return false;
  for (char& letter : text) letter = kLetters[static_cast<unsigned char>(letter) % kLetters.size()];
  return true;
}

// This process's network namespace, which decides the abstract sockets that it reaches; or 0.
std::uint64_t network_namespace() {
  struct stat status{};
  sys::call(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/net", &status, 0);
  return status.st_ino;
}

// When a process started, in clock ticks since the boot. 0 if unknown.
std::uint64_t start_time(std::uint64_t pid) {
  TextBuffer<32> path;
  path << "/proc/" << pid << "/stat";
  const sys::Descriptor file(sys::call(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 512> line{};
  sys::call(SYS_read, file.get(), line.data(), line.size());
  return ProcessStat(field_text(line)).number(ProcessStat::kStartTime).value_or(0);
}

// Removes what follows the last slash, and the slash.
std::optional<std::uint64_t> take_last_number(std::string_view& variable) {
  const std::string_view number = base_name(variable);
  if (number.size() == variable.size()) return std::nullopt;
  variable.remove_suffix(number.size() + 1);
  return parse_count(number);
}

bool has_reached(std::uint32_t answered, std::uint32_t ticket) {
  return static_cast<std::int32_t>(answered - ticket) >= 0;
}

SharedRun* map_shared_run(const sys::Descriptor& file) {
  if (!file) return nullptr;
  return reinterpret_cast<SharedRun*>(sys::map_shared(file.get(), kSharedRunBytes));
}

}  // namespace

void Membership::enter(int ledger, std::string_view library_path, const char* const* environment) {
  std::string_view variable = find_variable(environment, kRunVariable);
  only_joins_ = variable.find(kOnlyJoin) != std::string_view::npos;
  const bool is_gated_root = take_last_number(variable) == sys::process_id();
  const std::uint64_t run_gate = take_last_number(variable).value_or(0);
  const std::uint64_t own_gate = read_options(environment).gate_digest();
  if (own_gate != 0 && own_gate != run_gate) variable = {};
  if (variable.starts_with(kAlone) && variable.find_first_not_of(kLetters) == kAlone.size()) {
    variable.remove_prefix(std::min(kAlone.size() + 1, variable.size()));
    is_root_ = parse_count(variable) == sys::process_id();
    launched_ = -ENOENT;
    return;
  }
  if (join(variable, ledger)) return;

  is_root_ = true;
  // A gated root whose watcher has gone starts no other, which would judge half of the run.
  if ((is_gated_root && !variable.empty()) || only_joins_) return;
  start(sys::process_id(), ledger, library_path, environment);
  write_variable(sys::process_id(), environment);
}

bool Membership::supervise(int root_pid, int root_ledger, std::string_view library_path,
                           const char* const* environment) {
  start(root_pid, root_ledger, library_path, environment);
  if (!joined_) return false;
  shared_->supervised = 1;
  write_variable(root_pid, environment);
  return true;
}

void Membership::write_variable(int root_pid, const char* const* environment) {
  TextWriter entry(variable_);
  entry << kRunVariable << '=';
  if (joined_) {
    entry << field_text(name_) << ':' << field_text(secret_) << ':' << network_namespace() << ':'
          << root_pid << ':' << start_time(root_pid);
  } else {
    entry << kAlone << ':' << sys::process_id();
  }
  if (const std::uint64_t gate = read_options(environment).gate_digest(); gate != 0)
    entry << '/' << gate << '/' << root_pid;
}

void Membership::before_fork() {
  if (!has_watcher()) return;
  // Forks do not wait to be welcomed, and many could fill their tables before the watcher had
  // loaded and set the allowance.
  const timespec step{0, 200'000};
  for (auto waited = 0us;
       !has_forked_ && waited < kLongestJoin && shared_->allowance.is_set.get() == 0;
       waited += 250us) {
    if (shared_->watcher_is_gone() || watcher_failed_to_start()) break;
    sys::call(SYS_nanosleep, &step, nullptr);
  }
  has_forked_ = true;
  shared_->forks_under_way.fetch_add(1);
}

void Membership::enter_as_child(int ledger, std::string_view program) {
  const bool parent_joined = has_watcher();
  is_root_ = false;
  launched_ = std::min(launched_, 0);
  joined_ = shared_ != nullptr && !shared_->watcher_is_gone() && !is_stuck() && say_hello(ledger);
  // The notice has the summary list this child as not watched, unless it execs and then joins.
  if (parent_joined && !joined_) shared_->post(Notice::kLaunched, sys::process_id(), 0, program);
}

// False when that run is over, so that a stale variable starts a new one.
bool Membership::join(std::string_view variable, int ledger) {
  if (variable.size() <= name_.size() + 1 + secret_.size() + 1) return false;
  std::copy_n(variable.begin(), name_.size(), name_.begin());
  std::copy_n(variable.begin() + name_.size() + 1, secret_.size(), secret_.begin());
  variable.remove_prefix(name_.size() + 1 + secret_.size() + 1);
  if (ledger < 0) return true;

  const sys::Descriptor socket = say_hello(ledger);
  if (!socket) {
    // From another namespace the watcher cannot be reached, but the run is still there. So it is
    // while the root lives: with the watcher killed, each child must not print a summary.
    if (parse_count(take_field(variable, ':')) != network_namespace()) return true;
    const std::uint64_t root = parse_count(take_field(variable, ':')).value_or(0);
    const std::uint64_t started = start_time(root);
    return static_cast<int>(root) != sys::process_id() && started != 0 &&
           started == parse_count(variable);
  }
  if (sys::poll_times_out(socket.get(), POLLIN, kWaitStep)) continue_watcher(socket);
  Welcome welcome{};
  shared_ =
      map_shared_run(receive_message(socket.get(), std::as_writable_bytes(std::span(&welcome, 1))));
  is_root_ = welcome.is_root;
  joined_ = shared_ != nullptr;
  return true;
}

sys::Descriptor Membership::connect_to_watcher() const {
  sys::Descriptor socket = open_socket();
  const timeval timeout{kLongestJoin.count(), 0};
  for (const int direction : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    sys::call(SYS_setsockopt, socket.get(), SOL_SOCKET, direction, &timeout, sizeof timeout);
  }
  if (Address(field_text(name_)).call(SYS_connect, socket) < 0) return sys::Descriptor();
  return socket;
}

sys::Descriptor Membership::say_hello(int ledger) const {
  sys::Descriptor socket = ledger < 0 ? sys::Descriptor() : connect_to_watcher();
  const Hello hello{layout_tag(), secret_};
  if (!socket || !send_message(socket.get(), std::as_bytes(std::span(&hello, 1)), ledger)) {
    return sys::Descriptor();
  }
  return socket;
}

void Membership::start(int root_pid, int ledger, std::string_view library_path,
                       const char* const* environment) {
  launched_ = -EPERM;
  if (ledger < 0 || !fill_with_random_letters(name_) || !fill_with_random_letters(secret_)) return;

  // Listening starts here, so that children can join before the watcher has even loaded.
  const sys::Descriptor listener = open_socket();
  if (Address(field_text(name_)).call(SYS_bind, listener) < 0 ||
      sys::call(SYS_listen, listener.get(), SOMAXCONN) < 0) {
    return;
  }
  std::size_t bytes = kSharedRunBytes;
  TextBuffer<64> file_name;
  file_name << kRunFilePrefix << field_text(name_);
  const sys::Descriptor file(sys::create_memory_file(file_name.c_str(), bytes, bytes));
  SharedRun* shared = map_shared_run(file);
  if (shared == nullptr) return;
  for (std::size_t offset = 0; offset < bytes; offset += arch::kPageSize) {
    if (!sys::commit_page(reinterpret_cast<std::byte*>(shared) + offset)) return;
  }
  shared->layout_tag = layout_tag();
  shared->secret = secret_;

  launched_ =
      launch_watcher(root_pid, library_path, environment, {listener.get(), file.get(), ledger});
  joined_ = launched_ > 0;
  if (joined_) {
    shared_ = shared;
  } else {
    sys::unmap(shared, bytes);
  }
}

bool Membership::ask_watcher(ledger::Header& header) {
  if (!has_watcher()) return false;
  // A silent watcher still takes the evidence, for the JSON report.
  const bool prints = shared_->watcher_state.load() != WatcherState::kSilent;
  return ask(header.asked, header.answered) && prints;
}

void Membership::withdraw_launch(int pid) {
  // A search of PATH can use up the notices, and a program that never ran would be listed.
  if (has_watcher() && !shared_->post(Notice::kWithdrawn, pid, 0, {}) &&
      ask(shared_->notices_asked, shared_->notices_answered)) {
    shared_->post(Notice::kWithdrawn, pid, 0, {});
  }
}

void Membership::report_end(int pid, int status) {
  // The second try follows a turn of the watcher, which frees every notice.
  for (int tries = 0; tries < 2 && has_watcher(); ++tries) {
    const bool posted = shared_->post(Notice::kEnded, pid, status, {});
    if (!ask(shared_->notices_asked, shared_->notices_answered) || posted) return;
  }
}

bool Membership::ask(std::atomic<std::uint32_t>& asked,
                     const std::atomic<std::uint32_t>& answered) {
  if (is_stuck()) return false;
  const std::uint32_t ticket = asked.fetch_add(1) + 1;
  const std::uint32_t next_turn = shared_->notices_asked.fetch_add(1) + 1;
  shared_->wake_watcher();
  for (std::chrono::nanoseconds waited{}; waited < kLongestWait;) {
    // `gone` is read before the answer, since the watcher may answer just before it leaves. A whole
    // turn of its loop with no answer means that it refused this ledger, which a fork is not told.
    const bool gone = shared_->watcher_is_gone() || watcher_failed_to_start() ||
                      has_reached(shared_->notices_answered.load(), next_turn);
    const std::uint32_t latest = answered.load();
    if (has_reached(latest, ticket)) return true;
    if (gone) return false;
    const auto before = sys::monotonic_time();
    sys::wait_while_equal(answered, latest, kWaitStep);
    // Time for which the whole job was suspended does not count. A sandbox may forbid the clock.
    const auto step = before == 0s ? kWaitStep
                                   : std::min<std::chrono::nanoseconds>(
                                         sys::monotonic_time() - before, 2 * kWaitStep);
    if ((waited + step) / 1s != waited / 1s) continue_watcher(connect_to_watcher());
    waited += step;
  }
  stuck_before_ = next_turn;
  return false;
}

// A watcher that something has stopped would hold up every process, and the job's log pipe.
// The kernel gives the id of whoever called listen, as this process sees it, or 0. gVisor gives
// this process's own.
void Membership::continue_watcher(const sys::Descriptor& connection) const {
  if (only_joins_) return;
  ucred watcher{};
  socklen_t size = sizeof watcher;
  sys::call(SYS_getsockopt, connection.get(), SOL_SOCKET, SO_PEERCRED, &watcher, &size);
  if (watcher.pid > 0 && watcher.pid != sys::process_id())
    sys::call(SYS_kill, watcher.pid, SIGCONT);
}

bool Membership::is_stuck() const {
  return stuck_before_ != 0 && !has_reached(shared_->notices_answered.load(), stuck_before_);
}

bool Membership::watcher_failed_to_start() const {
  return shared_->watcher_state.load() == WatcherState::kStarting && launched_ > 0 &&
         sys::call(SYS_kill, launched_, 0) == -ESRCH;
}

std::string_view Membership::watcher_problem() const {
  if (launched_ == -ENOENT) return "was not found (keep `memwatch` beside the library)";
  if (launched_ < 0 || (has_watcher() && watcher_failed_to_start())) return "could not start";
  if (!has_watcher()) return "could not be reached";
  return is_stuck() ? "did not answer" : "has stopped reporting";
}

}  // namespace memwatch::run
