#include "record/process.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/sandbox.h"
#include "config.h"
#include "record/allowance.h"
#include "record/other_threads.h"
#include "run/environment.h"
#include "unwind/loaded_objects.h"
#include "unwind/rule_probe.h"

namespace memwatch::record {

constinit Process process{};
constinit InheritedState inherited{};

namespace {

using ledger::Allocator;

Allocator identify_allocator() {
  const link_map* libc = unwind::find_first("gnu_get_libc_version").object;
  const link_map* first = unwind::find_first("malloc").object;
  if (first != unwind::own_object()) return Allocator::kUnseen;
  return unwind::find_next("malloc").object == libc ? Allocator::kGlibc : Allocator::kOther;
}

// valgrind replaces the hooks too, and would blame the program for what a stack walk reads.
bool valgrind_replaces_malloc() {
  for (const link_map* object = unwind::first_object(); object != nullptr;
       object = object->l_next) {
    const std::string_view name = base_name(object->l_name);
    if (name.starts_with("vgpreload_") && !name.starts_with("vgpreload_core")) return true;
  }
  return false;
}

std::uint64_t children_peak_rss() {
  rusage usage{};
  sys::call(SYS_getrusage, RUSAGE_CHILDREN, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * kKiB;
}

CodeRange module_around(const unwind::Definition& definition) {
  const ledger::ModuleId id =
      inherited.code.modules.find(reinterpret_cast<std::uintptr_t>(definition.address));
  if (id == ledger::kNoModule) return {};
  const unwind::Module& module = inherited.code.modules.get(id);
  return {module.start, module.end - module.start};
}

// Fills in the inherited state: once for each program, not for each fork.
void prepare_program() {
  // A set-id program must not obey its caller's variables, and `memwatch` is not watched.
  inherited.switched_off = getauxval(AT_SECURE) != 0 ||
                           unwind::find_in(*unwind::first_object(), "memwatch_never_watch") ||
                           run::is_kept_out();
  if (inherited.switched_off) return;
  unwind::note_initial_objects();
  inherited.output.remember_stderr();
  inherited.switched_off = valgrind_replaces_malloc();
  if (inherited.switched_off) {
    // Within a run, the summary lists the program as not watched.
    if (!find_variable(environ, kRunVariable).empty()) return;
    inherited.output.write("memwatch: not watching a program whose malloc is valgrind's\n");
    inherited.options = read_options(environ);  // So that a gate fails as unchecked.
    return;
  }
  inherited.options = read_options(environ);
  inherited.output.use_log(inherited.options.path_of(Format::kText), environ);
  inherited.rank = read_rank(environ);
  inherited.allocator = identify_allocator();
  inherited.pid = static_cast<int>(sys::call(SYS_getppid));
  inherited.loader = module_around(unwind::find_first("__tls_get_addr"));
  if (inherited.allocator == Allocator::kOther)
    inherited.next_allocator = module_around(unwind::find_next("malloc"));
  inherited.arena.on_new_segment([](std::byte* segment) {
    process.extents.add(reinterpret_cast<std::uintptr_t>(segment), kSegmentBytes, ledger::kNoSite);
  });
  inherited.code.modules.on_full([] {
    if (process.epoch.load() != 0) process.context.header->modules_are_full = 1;
  });
  if (inherited.options.python) inherited.code.on_new_rule = python::look_for_interpreter;
  sys::call(SYS_madvise, &process, sizeof process, MADV_WIPEONFORK);
}

std::uint64_t bytes_in_parent() {
  const ledger::Header* parent = inherited.writer.header();
  if (parent == nullptr) return 0;
  const std::int64_t live = parent->gauges[index_of(Space::kHeap)].live() +
                            parent->gauges[index_of(Space::kMapped)].live();
  return parent->inherited_bytes + std::max<std::int64_t>(live, 0);
}

// A child starts empty: the blocks that it inherits are its parent's.
void drop_parents_tables() {
  const ThreadSlot& slot = thread_slot;
  const bool inside_a_hook = slot.owned != nullptr && slot.idle == nullptr;
  if (inside_a_hook) {
    inherited.writer.abandon();
    inherited.arena.abandon();
  } else {
    inherited.writer.close();
    inherited.arena.clear();
  }
  inherited.code.modules.after_fork();
  inherited.output.release_stderr();
  run::reset_fallback_reports();
}

void describe_process(ledger::Header& header, bool forked) {
  header.parent_pid = inherited.pid;
  header.pid = inherited.pid = sys::process_id();
  header.forked = forked;
  header.rank = inherited.rank;
  header.watches_cuda = MEMWATCH_HAS_CUDA != 0 && inherited.options.cuda;
  if (!forked) header.files_digest = inherited.options.files_digest();
  header.allocator = inherited.allocator;
  TextWriter(header.name) << program_invocation_short_name;
}

void enter_run(const sys::Descriptor& ledger_file) {
  run::Membership& membership = inherited.membership;
  membership.enter(ledger_file.get(), unwind::own_object()->l_name, environ);
  if (!membership.is_root()) return;
  // After an exec, the children of the root's earlier programs belong to the run.
  if (membership.started_run()) inherited.children_peak_rss_at_start = children_peak_rss();
  if (membership.has_watcher()) return;
  inherited.output.hold_stderr();
  if (membership.started_run()) {
    TextBuffer<2 * kKiB> complaints;
    read_options(environ, &complaints);
    inherited.output.write(complaints.view());
  }
}

}  // namespace

bool start_process() {
  // The loader may allocate before libc is set up.
  const bool forked = inherited.generation != 0;
  if (inherited.switched_off ||
      (!forked && program_invocation_name[0] == '\0' && environ == nullptr)) {
    return false;
  }
  if (process.start_claimed.exchange(true)) return false;
  const sys::ErrnoKept errno_kept;
  const std::uint64_t inherited_bytes = bytes_in_parent();
  if (forked) {
    drop_parents_tables();
  } else {
    prepare_program();
    if (inherited.switched_off) return false;
  }
  process.generation = ++inherited.generation;

  const sys::Descriptor ledger_file = inherited.writer.open();
  ledger::Header* header = inherited.writer.header();
  if (header != nullptr) process.extents.keep_in(inherited.writer);
  process.arena = &inherited.arena;
  process.heap_blocks = inherited.arena.make<BlockTable>(Need::kUrgent);
  process.tables = inherited.arena.make<Tables>(Need::kUrgent);
  if (header == nullptr || process.heap_blocks == nullptr || process.tables == nullptr) {
    // Whatever was mapped is given back, since the program is short of memory too.
    process.heap_blocks = nullptr;
    inherited.writer.close();
    inherited.arena.clear();
    if (!forked) inherited.output.write("memwatch: no memory for its tables; not watching\n");
    return false;
  }
  unwind::prepare_probes();
  if (inherited.allocator != Allocator::kGlibc) process.heap_blocks->allow_close_blocks();
  if (inherited.options.sample != 0 && process.heap_blocks->expect_few_blocks(inherited.arena))
    process.context.sample_bytes.set(inherited.options.sample);
  process.heap_blocks->on_growth(charge_table);
  process.heap_blocks->list_large_blocks_in(process.extents);
  describe_process(*header, forked);
  header->inherited_bytes = inherited_bytes;

  if (forked) {
    inherited.membership.enter_as_child(ledger_file.get(), field_text(header->name));
  } else {
    enter_run(ledger_file);
  }
  process.context.writer = &inherited.writer;
  process.context.arena = &inherited.arena;
  process.context.header = header;
  process.context.run_gauges = inherited.membership.run_gauges();
  process.context.allowance = inherited.membership.allowance();
  charge_process();
  renew_epoch();
  return true;
}

void announce_process(std::span<const char* const> arguments) {
  if (inherited.membership.started_run()) {
    run::export_run(inherited.membership.variable(), unwind::own_object()->l_name,
                    const_cast<const char**>(arguments.data()) + arguments.size() + 1);
  }
  // Only the root's command is reported, unless each process has a summary.
  if (inherited.membership.is_root() || inherited.options.summary == Summary::kEach) {
    inherited.writer.write_command(arguments);
  }
}

void restart_in_child() {
  // The child has already started if an earlier fork handler allocated.
  if (is_own_process()) return;
  // Kernels before 4.14, and some sandboxes, do not wipe the page.
  std::memset(static_cast<void*>(&process), 0, sizeof process);
  // Starting is not left to the first hook, which a vfork child of this one might reach first.
  start_process();
}

void note_sandbox() {
  if (!sys::allows(SYS_mmap) || !sys::is_readable(reinterpret_cast<std::uintptr_t>(&process)))
    process.context.header->sandboxed = 1;
}

void note_loader_free(const void* block) {
  if (inherited.code.modules.note_loader_free(block) && process.epoch.load() != 0) renew_epoch();
}

void renew_epoch() {
  process.epoch.store(inherited.last_epoch.fetch_add(1) + 1, std::memory_order_release);
}

bool is_own_process() { return process.epoch.load() != 0 && inherited.pid == sys::process_id(); }

void end_process(int status) {
  if (!is_own_process()) return;
  ledger::Header& header = *process.context.header;
  if (header.exited.load()) return;
  flush_own_batch();
  run::Membership& membership = inherited.membership;
  if (membership.is_root()) {
    const std::uint64_t peak = children_peak_rss();
    if (peak > inherited.children_peak_rss_at_start) header.children_peak_rss.set(peak);
  }
  header.exit_code.set(status & 0xff);
  if (header.exited.exchange(true)) return;
  membership.leave(header);
  refund_process();
  if (!membership.is_root()) return;
  const OtherThreadsHeld held;
  if (!membership.ask_watcher(header) && inherited.options.summary != Summary::kOff) {
    run::print_fallback_summary(fallback_context());
  }
}

void before_exec(std::string_view path) {
  inherited.membership.announce_launch(sys::process_id(), path);
  if (!is_own_process()) return;
  // The new program may never join, and then nothing else would take these bytes out.
  flush_own_batch();
  TextWriter(process.context.header->next_program) << base_name(path);
  inherited.membership.leave(*process.context.header);
  refund_process();
}

void after_failed_exec() {
  inherited.membership.withdraw_launch(sys::process_id());
  if (!is_own_process()) return;
  process.context.header->next_program[0] = '\0';
  inherited.membership.rejoin(*process.context.header);
  charge_process();
}

void request_report() {
  if (!ensure_started()) return;
  flush_own_batch();
  ledger::Header& header = *process.context.header;
  header.report_wanted.store(1);
  if (!inherited.membership.ask_watcher(header)) run::print_fallback_summary(fallback_context());
}

run::FallbackContext fallback_context() {
  return {inherited.writer, inherited.options, inherited.output,
          inherited.membership.watcher_problem()};
}

}  // namespace memwatch::record
