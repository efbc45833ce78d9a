#include "run/membership.h"

#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "base/options.h"
#include "base/units.h"
#include "run/launch.h"
#include "run/socket.h"

namespace memwatch::run {
namespace {

using namespace std::chrono_literals;

// MEMWATCH_RUN is "NAME:SECRET:NETWORK", or this and the root's process id when there is no
// watcher. A run with a gate adds "/DIGEST/ROOT".
constexpr std::string_view kAlone = "alone:";

// The watcher gives up on symbols well before this.
constexpr auto kLongestWait = 20s;
constexpr auto kLongestJoin = 2s;

bool fill_with_random_letters(std::span<char> text) {
  if (sys::call(SYS_getrandom, text.data(), text.size(), GRND_NONBLOCK) < 0) return false;
  for (char& letter : text)
    letter = static_cast<char>('a' + static_cast<unsigned char>(letter) % 26);
  return true;
}

// Each has abstract sockets of its own. 0 if unknown.
std::uint64_t network_namespace() {
  struct stat status{};
  sys::call(SYS_stat, "/proc/self/ns/net", &status);
  return status.st_ino;
}

ledger::RunPage* map_run_page(const sys::Descriptor& file) {
  if (!file) return nullptr;
  return reinterpret_cast<ledger::RunPage*>(sys::map_shared(file.get(), ledger::kRunPageBytes));
}

// Removes what follows the last slash, and the slash.
std::optional<std::uint64_t> take_last_number(std::string_view& variable) {
  const std::string_view number = base_name(variable);
  if (number.size() == variable.size()) return std::nullopt;
  variable.remove_suffix(number.size() + 1);
  return parse_count(number);
}

}  // namespace

void Membership::enter(int ledger, std::string_view library_path, const char* const* environment) {
  std::string_view variable = find_variable(environment, kRunVariable);
  const bool is_gated_root = take_last_number(variable) == sys::process_id();
  const std::uint64_t run_gate = take_last_number(variable).value_or(0);
  const std::uint64_t own_gate = read_options(environment).gate_digest();
  if (own_gate != 0 && own_gate != run_gate) variable = {};
  if (variable.starts_with(kAlone)) {
    variable.remove_prefix(kAlone.size());
    is_root_ = parse_count(variable) == sys::process_id();
    launched_ = -ENOENT;
    return;
  }
  if (join(variable, ledger)) return;

  is_root_ = true;
  // Its watcher is gone, and a new one would pass the gate on half of the run.
  if (is_gated_root && !variable.empty()) return;
  start(sys::process_id(), ledger, library_path, environment);
  write_variable(sys::process_id(), environment);
}

bool Membership::supervise(int root_pid, int root_ledger, std::string_view library_path,
                           const char* const* environment) {
  start(root_pid, root_ledger, library_path, environment);
  if (!joined_) return false;
  page_->supervised = 1;
  write_variable(root_pid, environment);
  return true;
}

void Membership::write_variable(int root_pid, const char* const* environment) {
  TextWriter entry(variable_);
  entry << kRunVariable << '=';
  if (joined_) {
    entry << field_text(name_) << ':' << field_text(secret_) << ':' << network_namespace();
  } else {
    entry << kAlone << sys::process_id();
  }
  if (const std::uint64_t gate = read_options(environment).gate_digest(); gate != 0)
    entry << '/' << gate << '/' << root_pid;
}

void Membership::enter_as_child(int ledger) {
  is_root_ = false;
  launched_ = std::min(launched_, 0);
  joined_ = page_ != nullptr && !page_->watcher_is_gone() && !timed_out_ && say_hello(ledger);
}

// False when no watcher listens at that name, so that a stale variable starts a new run.
bool Membership::join(std::string_view variable, int ledger) {
  if (variable.size() <= name_.size() + 1 + secret_.size() + 1) return false;
  std::copy_n(variable.begin(), name_.size(), name_.begin());
  std::copy_n(variable.begin() + name_.size() + 1, secret_.size(), secret_.begin());
  variable.remove_prefix(variable.rfind(':') + 1);
  if (ledger < 0) return true;

  const sys::Descriptor socket = say_hello(ledger);
  // From another namespace the watcher cannot be reached, but the run is still there.
  if (!socket) return parse_count(variable) != network_namespace();
  ledger::Welcome welcome{};
  page_ = map_run_page(
      ledger::receive_message(socket.get(), std::as_writable_bytes(std::span(&welcome, 1))));
  is_root_ = welcome.is_root;
  joined_ = page_ != nullptr;
  return true;
}

sys::Descriptor Membership::say_hello(int ledger) const {
  sys::Descriptor socket = open_socket();
  const timeval patience{kLongestJoin.count(), 0};
  for (const int direction : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    sys::call(SYS_setsockopt, socket.get(), SOL_SOCKET, direction, &patience, sizeof patience);
  }
  const ledger::Hello hello{ledger::layout_tag(), secret_};
  if (ledger < 0 || Address(field_text(name_)).call(SYS_connect, socket) < 0 ||
      !ledger::send_message(socket.get(), std::as_bytes(std::span(&hello, 1)), ledger)) {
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
  std::size_t bytes = ledger::kRunPageBytes;
  TextBuffer<64> file_name;
  file_name << ledger::kRunFilePrefix << field_text(name_);
  const sys::Descriptor file(sys::create_memory_file(file_name.c_str(), bytes, bytes));
  ledger::RunPage* page = map_run_page(file);
  if (page == nullptr) return;
  for (std::size_t offset = 0; offset < bytes; offset += ledger::kPageSize) {
    if (!sys::commit_page(reinterpret_cast<std::byte*>(page) + offset)) return;
  }
  page->layout_tag = ledger::layout_tag();
  page->secret = secret_;

  launched_ =
      launch_watcher(root_pid, library_path, environment, {listener.get(), file.get(), ledger});
  joined_ = launched_ > 0;
  if (joined_) {
    page_ = page;
  } else {
    sys::unmap(page, bytes);
  }
}

bool Membership::ask_watcher(ledger::Header& header) {
  if (!has_watcher()) return false;
  // A silent watcher still takes the evidence, for the JSON report.
  const bool prints = page_->watcher_state.load() != ledger::WatcherState::kSilent;
  return ask(header.asked, header.answered) && prints;
}

void Membership::report_end(int pid, int status) {
  // The second try follows a turn of the watcher, which frees every notice.
  for (int tries = 0; tries < 2 && has_watcher(); ++tries) {
    const bool posted = page_->post(ledger::Notice::kEnded, pid, status, {});
    if (!ask(page_->notices_asked, page_->notices_answered) || posted) return;
  }
}

bool Membership::ask(std::atomic<std::uint32_t>& asked,
                     const std::atomic<std::uint32_t>& answered) {
  if (timed_out_) return false;
  const std::uint32_t ticket = asked.fetch_add(1) + 1;
  page_->ring();
  const auto deadline = sys::monotonic_time() + kLongestWait;
  for (;;) {
    // Before the answer is read, since the watcher may answer just before it leaves.
    const bool gone = page_->watcher_is_gone() || watcher_failed_to_start();
    const std::uint32_t latest = answered.load();
    if (static_cast<std::int32_t>(latest - ticket) >= 0) return true;
    if (gone) return false;
    if (sys::monotonic_time() > deadline) {
      timed_out_ = true;
      return false;
    }
    sys::wait_while_equal(answered, latest, 50ms);
  }
}

bool Membership::watcher_failed_to_start() const {
  return page_->watcher_state.load() == ledger::WatcherState::kStarting && launched_ > 0 &&
         sys::call(SYS_kill, launched_, 0) == -ESRCH;
}

std::string_view Membership::trouble() const {
  if (launched_ == -ENOENT) return "was not found (keep `memwatch` beside the library)";
  if (launched_ < 0 || (has_watcher() && watcher_failed_to_start())) return "could not start";
  if (!has_watcher()) return "could not be reached";
  return timed_out_ ? "did not answer" : "has stopped reporting";
}

}  // namespace memwatch::run
