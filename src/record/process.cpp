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
#include "record/other_threads.h"
#include "run/environment.h"
#include "unwind/loaded_objects.h"
#include "unwind/rule_probe.h"

namespace memwatch::record {

constinit Process process{};
constinit Lasting lasting{};

namespace {

using ledger::Allocator;

Allocator identify_allocator() {
  const link_map* libc = unwind::find_first("gnu_get_libc_version").object;
  const link_map* first = unwind::find_first("malloc").object;
  if (first != unwind::own_object()) return Allocator::kUnseen;
  return unwind::find_next("malloc").object == libc ? Allocator::kGlibc : Allocator::kOther;
}

// It replaces the hooks too, and would blame the program for what a stack walk reads.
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
      lasting.code.modules.find(reinterpret_cast<std::uintptr_t>(definition.address));
  if (id == ledger::kNoModule) return {};
  const unwind::Module& module = lasting.code.modules.get(id);
  return {module.start, module.end - module.start};
}

// Once for each program, not for each fork.
void prepare_program() {
  // A set-id program must not obey its caller's variables, and `memwatch` is not watched.
  lasting.switched_off = getauxval(AT_SECURE) != 0 ||
                         unwind::find_in(*unwind::first_object(), "memwatch_never_watch") ||
                         run::is_kept_out();
  if (lasting.switched_off) return;
  unwind::note_initial_objects();
  lasting.output.remember_stderr();
  lasting.switched_off = valgrind_replaces_malloc();
  if (lasting.switched_off) {
    // Within a run, the summary lists the program as not watched.
    if (!find_variable(environ, kRunVariable).empty()) return;
    lasting.output.write("memwatch: not watching a program whose malloc is valgrind's\n");
    lasting.options = read_options(environ);  // So that a gate fails as unchecked.
    return;
  }
  lasting.options = read_options(environ);
  lasting.output.use_log(lasting.options.log, environ);
  lasting.rank = read_rank(environ);
  lasting.allocator = identify_allocator();
  lasting.pid = static_cast<int>(sys::call(SYS_getppid));
  lasting.loader = module_around(unwind::find_first("__tls_get_addr"));
  if (lasting.allocator == Allocator::kOther)
    lasting.next_allocator = module_around(unwind::find_next("malloc"));
  lasting.arena.on_new_segment([](std::byte* segment) {
    process.extents.add(reinterpret_cast<std::uintptr_t>(segment), kSegmentBytes, ledger::kNoSite);
  });
  lasting.code.modules.on_full([] {
    if (process.epoch.load() != 0) process.books.header->modules_are_full = 1;
  });
  if (lasting.options.python) lasting.code.on_new_rule = python::look_for_interpreter;
  sys::call(SYS_madvise, &process, sizeof process, MADV_WIPEONFORK);
}

std::uint64_t bytes_in_parent() {
  const ledger::Header* parent = lasting.writer.header();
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
    lasting.writer.abandon();
    lasting.arena.abandon();
  } else {
    lasting.writer.close();
    lasting.arena.clear();
  }
  lasting.code.modules.after_fork();
  lasting.output.release_stderr();
  run::reset_fallback_reports();
}

void describe_process(ledger::Header& header, bool forked) {
  header.parent_pid = lasting.pid;
  header.pid = lasting.pid = sys::process_id();
  header.forked = forked;
  header.rank = lasting.rank;
  header.watches_cuda = MEMWATCH_HAS_CUDA != 0 && lasting.options.cuda;
  if (!forked) header.files_digest = lasting.options.files_digest();
  header.allocator = lasting.allocator;
  TextWriter(header.name) << program_invocation_short_name;
}

void enter_run(const sys::Descriptor& ledger_file) {
  run::Membership& membership = lasting.membership;
  membership.enter(ledger_file.get(), unwind::own_object()->l_name, environ);
  if (!membership.is_root()) return;
  // After an exec, the children of the root's earlier programs belong to the run.
  if (membership.started_run()) lasting.children_peak_rss_at_start = children_peak_rss();
  if (membership.has_watcher()) return;
  lasting.output.hold_stderr();
  if (membership.started_run()) {
    TextBuffer<2 * kKiB> complaints;
    read_options(environ, &complaints);
    lasting.output.write(complaints.view());
  }
}

}  // namespace

bool start_process() {
  // The loader may allocate before libc is set up.
  const bool forked = lasting.generation != 0;
  if (lasting.switched_off ||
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
    if (lasting.switched_off) return false;
  }
  process.generation = ++lasting.generation;

  const sys::Descriptor ledger_file = lasting.writer.open();
  ledger::Header* header = lasting.writer.header();
  if (header != nullptr) process.extents.keep_in(lasting.writer);
  process.arena = &lasting.arena;
  process.heap_blocks = lasting.arena.make<BlockTable>(Need::kUrgent);
  process.tables = lasting.arena.make<Tables>(Need::kUrgent);
  if (header == nullptr || process.heap_blocks == nullptr || process.tables == nullptr) {
    // What little there was is the program's.
    process.heap_blocks = nullptr;
    lasting.writer.close();
    lasting.arena.clear();
    if (!forked) lasting.output.write("memwatch: no memory for its tables; not watching\n");
    return false;
  }
  unwind::prepare_probes();
  if (lasting.allocator != Allocator::kGlibc) process.heap_blocks->allow_close_blocks();
  if (lasting.options.sample != 0 && process.heap_blocks->expect_few_blocks(lasting.arena))
    process.books.sample_bytes = lasting.options.sample;
  process.heap_blocks->list_large_blocks_in(process.extents);
  describe_process(*header, forked);
  header->inherited_bytes = inherited_bytes;

  if (forked) {
    lasting.membership.enter_as_child(ledger_file.get(), field_text(header->name));
  } else {
    enter_run(ledger_file);
  }
  process.books.writer = &lasting.writer;
  process.books.arena = &lasting.arena;
  process.books.header = header;
  process.books.run_gauges = lasting.membership.run_gauges();
  process.epoch.store(lasting.last_epoch.fetch_add(1) + 1, std::memory_order_release);
  return true;
}

void announce_process(std::span<const char* const> arguments) {
  if (lasting.membership.started_run()) {
    run::export_run(lasting.membership.variable(), unwind::own_object()->l_name,
                    const_cast<const char**>(arguments.data()) + arguments.size() + 1);
  }
  // Only the root's command is reported, unless each process has a summary.
  if (lasting.membership.is_root() || lasting.options.summary == Summary::kEach) {
    lasting.writer.write_command(arguments);
  }
}

void restart_in_child() {
  // An earlier fork handler has allocated.
  if (is_own_process()) return;
  // Kernels before 4.14, and some sandboxes, do not wipe the page.
  std::memset(static_cast<void*>(&process), 0, sizeof process);
  // A vfork child of this one must not be the first to reach a hook, and pass for it.
  start_process();
}

void note_sandbox() {
  const auto allows = [](long number) {
    return sys::verdict_on(number, {}) == sys::Verdict::kAllowed;
  };
  if (!allows(SYS_mmap) || !sys::is_readable(reinterpret_cast<std::uintptr_t>(&process)))
    process.books.header->sandboxed = 1;
}

void note_loader_free(const void* block) {
  if (lasting.code.modules.note_loader_free(block) && process.epoch.load() != 0) {
    process.epoch.store(lasting.last_epoch.fetch_add(1) + 1, std::memory_order_release);
  }
}

bool is_own_process() { return process.epoch.load() != 0 && lasting.pid == sys::process_id(); }

void end_process(int status) {
  if (!is_own_process()) return;
  ledger::Header& header = *process.books.header;
  if (header.exited.load()) return;
  flush_own_batch();
  run::Membership& membership = lasting.membership;
  if (membership.is_root()) {
    const std::uint64_t peak = children_peak_rss();
    if (peak > lasting.children_peak_rss_at_start) header.children_peak_rss.set(peak);
  }
  header.exit_code.set(status & 0xff);
  if (header.exited.exchange(true)) return;
  membership.leave(header);
  if (!membership.is_root()) return;
  const OtherThreadsHeld held;
  if (!membership.ask_watcher(header) && lasting.options.summary != Summary::kOff) {
    run::print_summary_alone(fallback_context());
  }
}

void before_exec(std::string_view path) {
  lasting.membership.announce_launch(sys::process_id(), path);
  if (!is_own_process()) return;
  // The new program may never join, and then nothing else would take these bytes out.
  flush_own_batch();
  TextWriter(process.books.header->next_program) << base_name(path);
  lasting.membership.leave(*process.books.header);
}

void after_failed_exec() {
  lasting.membership.withdraw_launch(sys::process_id());
  if (!is_own_process()) return;
  process.books.header->next_program[0] = '\0';
  lasting.membership.come_back(*process.books.header);
}

void request_report() {
  if (!ensure_started()) return;
  flush_own_batch();
  ledger::Header& header = *process.books.header;
  header.report_wanted.store(1);
  if (!lasting.membership.ask_watcher(header)) run::print_summary_alone(fallback_context());
}

run::FallbackContext fallback_context() {
  return {lasting.writer, lasting.options, lasting.output, lasting.membership.trouble()};
}

}  // namespace memwatch::record
