#include "record/sites.h"

#include <algorithm>

#include "base/file_version.h"
#include "ledger/python_record.h"
#include "record/allowance.h"
#include "record/process.h"

namespace memwatch::record {
namespace {

using namespace ledger;
using python::Interpreter;
using python::PythonStack;

// Most threads and short processes walk fewer times than this, and are spared the memo's memory.
constexpr std::uint32_t kWalksBeforeMemo = 256;
constexpr std::size_t kMemoBytes =
    sizeof(unwind::StackMemo) + sizeof(unwind::StackWalker::WalkCaches);

// Two threads may both write one module's record; readers take either.
bool write_module(ThreadState& state, ModuleId id, Need need) {
  // Release and acquire, so no thread publishes a site before the record of one of its modules.
  std::atomic<bool>& written = process.tables->module_in_ledger[id];
  if (id == kNoModule || written.load(std::memory_order_acquire)) return true;
  const unwind::Module& module = inherited.code.modules.get(id);
  auto* record =
      state.records.append<ModuleRecord>(inherited.writer, need, module.path().size() + 1);
  if (record == nullptr) return false;
  record->id = id;
  record->is_memwatch = module.is_memwatch;
  record->bias = module.bias;
  record->build_id_size = module.build_id_size;
  record->build_id = module.build_id;
  std::ranges::copy(module.path(), tail_of<char>(*record));
  if (module.build_id_size == 0) record->file_version = sys::file_version(tail_of<char>(*record));
  publish(*record);
  written.store(true, std::memory_order_release);
  return true;
}

bool write_interpreter(ThreadState& state, const Interpreter& interpreter) {
  if (!write_module(state, interpreter.module, Need::kOrdinary)) return false;
  auto* record = state.records.append<InterpreterRecord>(inherited.writer, Need::kOrdinary);
  if (record == nullptr) return false;
  record->module = interpreter.module;
  record->understood = interpreter.layout != nullptr;
  record->version = interpreter.version;
  publish(*record);
  return true;
}

[[gnu::cold]] bool set_up_for_interpreter(ThreadState& state, const Interpreter& interpreter) {
  if (interpreter.layout != nullptr && state.python == nullptr) {
    state.python = process.arena->make<PythonStack>();
    if (state.python == nullptr) return false;
    state.native_memo = nullptr;
  }
  if (!write_interpreter(state, interpreter)) return false;
  state.noted_interpreter = &interpreter;
  return true;
}

// Null when the thread has no Python frames.
PythonStack* python_frames(ThreadState& state) {
  const Interpreter* interpreter = python::found_interpreter.load(std::memory_order_acquire);
  if (interpreter == nullptr || !inherited.code.modules.is_loaded(interpreter->module))
    return nullptr;
  if (state.noted_interpreter != interpreter && !set_up_for_interpreter(state, *interpreter)) {
    return nullptr;
  }
  if (interpreter->layout == nullptr) return nullptr;
  // Between two samples, any code may have been replaced.
  if (process.context.sample_bytes.get() != 0) state.python->forget();
  return state.python->refresh(*interpreter) ? state.python : nullptr;
}

bool write_names(ThreadState& state, Stack stack, Need need) {
  if (std::ranges::any_of(stack, is_python) &&
      !state.python->write_functions(inherited.writer, state.records, need)) {
    return false;
  }
  return std::ranges::all_of(stack, [&](Frame frame) {
    return is_python(frame) || write_module(state, frame.module(), need);
  });
}

SiteId add_site(ThreadState& state, SiteTable::Key key, Stack stack, Need need) {
  const SiteId site =
      write_names(state, stack, need)
          ? process.tables->sites.add(process.context, state.records, key, stack, need)
          : kNoSite;
  return site == kNoSite ? tail_site(key.space) : site;
}

// Importing PyTorch allocates from half a million stacks, and the report gives them one row.
// Walking them would double the import's time, and leave no sites for the user's own code.
SiteId import_site(ThreadState& state, PythonStack& python) {
  SiteId& site = python.import_site();
  if (site != kNoSite) return site;
  const Stack stack = python.import_stack();
  const SiteTable::Key key(Space::kHeap, hash_of(stack));
  site = process.tables->sites.find(key);
  if (site == kNoSite) site = add_site(state, key, stack, Need::kOrdinary);
  return site;
}

// The calling thread's stack. Only one that gets a new site has its frames put together.
class CurrentStack {
 public:
  // `known` is what the memo has for it.
  [[gnu::always_inline]] CurrentStack(ThreadState& state, const void* hook_frame,
                                      PythonStack* python, unwind::StackMemo::Known known)
      : state_(state), hook_frame_(hook_frame), python_(python), known_(known) {
    if (known_) {
      native_hash_ = state.memo->hash_of(known_);
      return;
    }
    walk();
    native_hash_ = hash_of(walk_.stack);
    if (state.memo != nullptr) {
      known_ = state.memo->remember(hook_frame, hint_of(python), walk_.reads, native_hash_,
                                    !process.context.lacks_sites());
    } else if (++state.walks % kWalksBeforeMemo == 0 && take_if_spare(kMemoBytes)) {
      state.memo = process.arena->make<unwind::StackMemo>();
      if (state.python == nullptr) state.native_memo = state.memo;
      if (state.memo != nullptr)
        state.walker.use_caches(process.arena->make<unwind::StackWalker::WalkCaches>());
    }
  }

  static std::uint64_t hint_of(const PythonStack* python) {
    return python == nullptr ? 0 : python->position();
  }

  [[gnu::always_inline]] static unwind::StackMemo::Known look_up(ThreadState& state,
                                                                 const void* frame,
                                                                 const PythonStack* python) {
    return state.memo == nullptr ? unwind::StackMemo::Known()
                                 : state.memo->find(frame, hint_of(python));
  }

  // admits() is asked only about a stack that has no site.
  [[gnu::always_inline]] SiteId site(Space space, Need need, const auto& admits) {
    const SiteTable::Key key(space, native_hash_, python_ == nullptr ? 0 : python_->identity());
    SiteId site = process.tables->sites.find(key);
    if (site == kNoSite) site = admits() ? add(key, need) : tail_site(space);
    if (known_ && python_ == nullptr && space == Space::kHeap && site >= kFirstStackSite)
      state_.memo->set_heap_site(known_, site);
    return site;
  }

 private:
  void walk() { walk_ = state_.walker.walk(inherited.code, hook_frame_, inherited.options.depth); }

  SiteId add(SiteTable::Key key, Need need) {
    if (walk_.stack.empty()) walk();
    return add_site(state_, key, python_ == nullptr ? walk_.stack : python_->interleave(walk_),
                    need);
  }

  ThreadState& state_;
  const void* hook_frame_;
  PythonStack* python_;
  unwind::StackMemo::Known known_;
  std::uint64_t native_hash_ = 0;
  unwind::Walk walk_{};
};

[[gnu::always_inline]] inline SiteId admitted_site(CurrentStack stack, ThreadState& state,
                                                   std::uint64_t bytes) {
  const SiteTable& sites = process.tables->sites;
  return stack.site(Space::kHeap, Need::kOrdinary, [&] {
    return sites.admits_on_sight(process.context) || state.tail_sampler.picks(bytes, sites);
  });
}

}  // namespace

SiteId exact_site(ThreadState& state, const void* hook_frame, Space space, Need need) {
  PythonStack* python = python_frames(state);
  return CurrentStack(state, hook_frame, python, CurrentStack::look_up(state, hook_frame, python))
      .site(space, need, [] { return true; });
}

SiteId heap_site(ThreadState& state, const void* hook_frame, std::uint64_t bytes,
                 unwind::StackMemo::Known likeliest) {
  if (unwind::StackMemo* memo = state.native_memo; memo != nullptr) [[likely]] {
    const auto known = likeliest ? likeliest : memo->find_unlikely(hook_frame);
    if (known && known.heap_site() != kNoSite) return known.heap_site();
    // Relaxed, since the pointer is not followed here.
    if (python::found_interpreter.load(std::memory_order_relaxed) == nullptr) [[likely]] {
      return admitted_site({state, hook_frame, nullptr, known}, state, bytes);
    }
  }
  PythonStack* python = python_frames(state);
  if (python != nullptr && python->is_importing() && !is_large(bytes)) {
    return import_site(state, *python);
  }
  const auto known = CurrentStack::look_up(state, hook_frame, python);
  return admitted_site({state, hook_frame, python, known}, state, bytes);
}

}  // namespace memwatch::record
