#include "capture/sites.h"

#include <algorithm>

#include "base/hash.h"
#include "capture/process.h"
#include "ledger/python_record.h"

namespace memwatch::capture {
namespace {

using namespace ledger;
using python::Interpreter;
using python::PythonStack;

// Most threads and short processes stop before this, and are spared the memo's pages.
constexpr std::uint32_t kWalksBeforeMemo = 256;

// Two threads may both write one module's record; readers take either.
bool write_module(ThreadState& state, ModuleId id, Need need) {
  std::atomic<bool>& written = process.tables->module_in_ledger[id];
  if (id == kNoModule || written.load(std::memory_order_acquire)) return true;
  const Module& module = lasting.code.modules.get(id);
  auto* record = state.records.append<ModuleRecord>(lasting.writer, need, module.path().size());
  if (record == nullptr) return false;
  record->id = id;
  record->is_memwatch = module.is_memwatch;
  record->bias = module.bias;
  record->build_id_size = module.build_id_size;
  record->build_id = module.build_id;
  std::ranges::copy(module.path(), tail_of<char>(*record));
  publish(*record);
  written.store(true, std::memory_order_release);
  return true;
}

bool write_interpreter(ThreadState& state, const Interpreter& interpreter) {
  if (!write_module(state, interpreter.module, Need::kOrdinary)) return false;
  auto* record = state.records.append<InterpreterRecord>(lasting.writer, Need::kOrdinary);
  if (record == nullptr) return false;
  record->module = interpreter.module;
  record->understood = interpreter.layout != nullptr;
  record->version = interpreter.version;
  publish(*record);
  return true;
}

[[gnu::cold]] bool meet_interpreter(ThreadState& state, const Interpreter& interpreter) {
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
  if (interpreter == nullptr || !lasting.code.modules.is_loaded(interpreter->module))
    return nullptr;
  if (state.noted_interpreter != interpreter && !meet_interpreter(state, *interpreter)) {
    return nullptr;
  }
  return interpreter->layout != nullptr && state.python->refresh(*interpreter) ? state.python
                                                                               : nullptr;
}

std::uint64_t context_of(const PythonStack* python) {
  return python == nullptr ? 0 : python->identity();
}

bool write_names(ThreadState& state, Stack stack, Need need) {
  if (std::ranges::any_of(stack, is_python) &&
      !state.python->write_functions(lasting.writer, state.records, need)) {
    return false;
  }
  return std::ranges::all_of(stack, [&](Frame frame) {
    return is_python(frame) || write_module(state, frame.module(), need);
  });
}

SiteId add_site(ThreadState& state, const SiteTable::Key& key, Need need) {
  const SiteId site = write_names(state, key.stack, need)
                          ? process.tables->sites.add(process.books, state.records, key, need)
                          : kNoSite;
  return site == kNoSite ? tail_site(key.space) : site;
}

void remember(ThreadState& state, const void* hook_frame, std::uint64_t context, const Walk& walk,
              SiteId site) {
  if (state.memo != nullptr) {
    state.memo->remember(hook_frame, context, walk.reads, site);
  } else if (++state.walks % kWalksBeforeMemo == 0) {
    state.memo = process.arena->make<StackMemo>();
    if (state.python == nullptr) state.native_memo = state.memo;
  }
}

Stack whole_stack(const Walk& walk, PythonStack* python) {
  return python == nullptr ? walk.stack : python->interleave(walk);
}

// Importing PyTorch allocates from half a million stacks, and the report gives them one row.
// Walking them would double the import's time, and leave no sites for the user's own code.
SiteId import_site(ThreadState& state, PythonStack& python) {
  SiteId& site = python.import_site();
  if (site == kNoSite) {
    site = exact_site(state, Space::kHeap, python.import_stack(), Need::kOrdinary);
  }
  return site;
}

}  // namespace

Stack current_stack(ThreadState& state, const void* hook_frame, std::size_t depth) {
  const Walk walk = state.walker.walk(lasting.code, hook_frame, depth);
  return whole_stack(walk, python_frames(state));
}

void adopt_heap_site(ThreadState& state, const void* hook_frame, SiteId site) {
  const std::uint64_t context = context_of(python_frames(state));
  if (state.memo != nullptr && state.memo->find(hook_frame, context) != kNoSite) {
    state.memo->reassign(hook_frame, context, site);
  }
}

SiteId exact_site(ThreadState& state, Space space, Stack stack, Need need) {
  const SiteTable::Key key(space, stack);
  const SiteId site = process.tables->sites.find(key);
  return site != kNoSite ? site : add_site(state, key, need);
}

SiteId site_in(ThreadState& state, const void* hook_frame, Space space) {
  PythonStack* python = python_frames(state);
  const std::uint64_t context = hash_step(context_of(python), index_of(space));
  const SiteId known = state.memo == nullptr ? kNoSite : state.memo->find(hook_frame, context);
  if (known != kNoSite) return known;
  const Walk walk = state.walker.walk(lasting.code, hook_frame, lasting.options.depth);
  const SiteId site = exact_site(state, space, whole_stack(walk, python), Need::kOrdinary);
  if (site >= kFirstStackSite) remember(state, hook_frame, context, walk, site);
  return site;
}

SiteId heap_site_slowly(ThreadState& state, const void* hook_frame, std::uint64_t bytes,
                        bool known_as_tail) {
  constexpr SiteId kTail = tail_site(Space::kHeap);
  PythonStack* python = python_frames(state);
  if (python != nullptr && python->is_importing() && !is_large(bytes)) {
    return import_site(state, *python);
  }
  const std::uint64_t context = context_of(python);
  if (state.memo != state.native_memo) {
    const SiteId known = state.memo->find(hook_frame, context);
    if (known >= kFirstStackSite) return known;
    known_as_tail = known != kNoSite;
  }
  const SiteTable& sites = process.tables->sites;
  if (known_as_tail && !state.sampler.picks(bytes, sites)) return kTail;

  const Walk walk = state.walker.walk(lasting.code, hook_frame, lasting.options.depth);
  const SiteTable::Key key(Space::kHeap, whole_stack(walk, python));
  SiteId site = sites.find(key);
  if (site == kNoSite) {
    const bool admitted =
        known_as_tail || sites.admits_on_sight() || state.sampler.picks(bytes, sites);
    site = admitted ? add_site(state, key, Need::kOrdinary) : kTail;
  }

  if (known_as_tail) {
    state.memo->reassign(hook_frame, context, site);
  } else {
    remember(state, hook_frame, context, walk, site);
  }
  return site;
}

}  // namespace memwatch::capture
