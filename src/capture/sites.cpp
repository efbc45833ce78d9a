#include "capture/sites.h"

#include <algorithm>

#include "capture/process.h"

namespace memwatch::capture {
namespace {

using namespace ledger;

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

SiteId add_site(ThreadState& state, const SiteTable::Key& key, Need need) {
  const bool described = std::ranges::all_of(
      key.stack, [&](Frame frame) { return write_module(state, frame.module(), need); });
  const SiteId site =
      described ? process.tables->sites.add(process.books, state.records, key, need) : kNoSite;
  return site == kNoSite ? tail_site(key.space) : site;
}

}  // namespace

Stack current_stack(ThreadState& state, const void* hook_frame, std::size_t depth) {
  return state.walker.walk(lasting.code, hook_frame, depth).stack;
}

void adopt_heap_site(ThreadState& state, const void* hook_frame, SiteId site) {
  if (state.memo != nullptr && state.memo->find(hook_frame) != kNoSite) {
    state.memo->reassign(hook_frame, site);
  }
}

SiteId exact_site(ThreadState& state, Space space, Stack stack, Need need) {
  const SiteTable::Key key(space, stack);
  const SiteId site = process.tables->sites.find(key);
  return site != kNoSite ? site : add_site(state, key, need);
}

SiteId heap_site_slowly(ThreadState& state, const void* hook_frame, std::uint64_t bytes,
                        bool known_as_tail) {
  constexpr SiteId kTail = tail_site(Space::kHeap);
  const SiteTable& sites = process.tables->sites;
  if (known_as_tail && !state.sampler.picks(bytes, sites)) return kTail;

  const Walk walk = state.walker.walk(lasting.code, hook_frame, lasting.options.depth);
  const SiteTable::Key key(Space::kHeap, walk.stack);
  SiteId site = sites.find(key);
  if (site == kNoSite) {
    const bool admitted =
        known_as_tail || sites.admits_on_sight() || state.sampler.picks(bytes, sites);
    site = admitted ? add_site(state, key, Need::kOrdinary) : kTail;
  }

  if (known_as_tail) {
    state.memo->reassign(hook_frame, site);
  } else if (state.memo != nullptr) {
    state.memo->remember(hook_frame, walk.reads, site);
  } else if (++state.walks % kWalksBeforeMemo == 0) {
    state.memo = process.arena->make<StackMemo>();
  }
  return site;
}

}  // namespace memwatch::capture
