#include "hooks/cuda/api_call.h"

#include "hooks/cuda/driver.h"
#include "hooks/cuda/lookup.h"
#include "hooks/cuda/pins.h"
#include "hooks/cuda/torch.h"
#include "record/events.h"
#include "record/limit.h"

namespace memwatch::hooks::cuda {
namespace {

constinit Lookup runtime_error_name;
constinit Lookup runtime_error_text;

void find_device_facts(Space space, ledger::DeviceFacts& facts) {
  Holdings* holdings = Holdings::of_process();
  const ledger::DeviceRecord* device = holdings == nullptr ? nullptr : holdings->device(space);
  if (device == nullptr) return;
  driver::measure(*device, facts);
  if (device->cache.reports.get() == 0) return;
  facts.cache_allocated_bytes.set(device->cache.allocated_bytes.get());
  facts.cache_reserved_bytes.set(device->cache.reserved_bytes.get());
  find_pins(holdings->table, space, facts);
}

}  // namespace

constinit thread_local ApiCall* ApiCall::innermost = nullptr;

bool ApiCall::forward_within_limit(std::uint64_t bytes, std::optional<Space> space) {
  refused_ = record::inherited.options.limit.cuda != 0 &&
             record::refuses(space ? *space : driver::current_device(), bytes);
  if (!refused_ || level_ == Level::kRuntime) return forward();
  result_ = CUDA_ERROR_OUT_OF_MEMORY;
  return false;
}

bool ApiCall::forward_to_pool(std::uint64_t bytes, CUstream stream) {
  const bool is_limited =
      record::inherited.options.limit.cuda != 0 && !driver::is_capturing(meaning_of(stream));
  return is_limited ? forward_within_limit(bytes) : forward();
}

void ApiCall::add(NewBlock block, bool may_be_segment) {
  if (block.id == 0 || block.bytes == 0) return;
  const sys::ErrnoKept errno_kept;
  block.is_segment =
      may_be_segment && is_device(block.space) && torch::is_allocator(call_.caller());
  holdings_.add(call_, block);
}

void ApiCall::keep(Kind kind, std::uint64_t id, std::uint64_t bytes, std::optional<Space> space) {
  // A context counts as primary unless a hook saw it created: the runtime has ways to a primary
  // one that no hook sees.
  const Space device = driver::current_device();
  const std::uint64_t context = id_of(driver::current_context());
  const bool is_primary = holdings_.table.find(Kind::kContext, context) == nullptr;
  add({kind, id, space.value_or(device), bytes,
       is_primary ? primary_owner(device) : Owner{context}},
      true);
}

void ApiCall::keep_unowned(Kind kind, std::uint64_t id, std::uint64_t bytes, Space space) {
  add({kind, id, space, bytes}, true);
}

void ApiCall::keep_from_pool(std::uint64_t id, std::uint64_t bytes, CUstream stream) {
  // Under capture the call only adds a node to the graph.
  const bool captured = driver::is_capturing(meaning_of(stream));
  const std::optional<Space> found = captured ? std::nullopt : driver::space_of(id);
  const Space space = found ? *found : driver::current_device();
  if (ledger::DeviceRecord* device = holdings_.device(space)) {
    (captured ? device->used_graph_memory : device->used_pool).set(1);
  }
  if (!captured) add({Kind::kAddress, id, space, bytes}, false);
}

void ApiCall::release(Kind kind, std::uint64_t id) {
  Holding* entry = holdings_.table.hide(kind, id);
  const bool freed = forward();
  if (entry == nullptr) {
    // cudaFree(nullptr) is the usual way to create a context.
    if (ran_out()) report({}, Purpose::kContext);
  } else if (freed) {
    holdings_.discard(*entry);
  } else {
    entry->become(kind);
  }
}

void ApiCall::report(const Request& request, Purpose purpose, std::optional<Space> space) {
  if (outer_ != nullptr) {
    if (purpose == Purpose::kContext) outer_->refused_context_ = space;
    return;
  }
  // As with malloc(0), being given nothing for no bytes is no failure.
  if (request.bytes() == 0 && result_ == CUDA_ERROR_INVALID_VALUE) return;
  const sys::ErrnoKept errno_kept;
  if (refused_context_ && ran_out()) {
    purpose = Purpose::kContext;
    space = refused_context_;
  }
  const Space where = space ? *space : driver::current_device();
  if (purpose == Purpose::kBlock && ran_out() && torch::reports_outcome(call_.caller())) {
    torch::note_refusal(call_, where, request.bytes(), describe_error());
  } else {
    record_refusal(call_, where, request, describe_error(), purpose);
  }
}

ledger::Error ApiCall::describe_error() const {
  if (level_ == Level::kDriver) return driver::describe(static_cast<CUresult>(result_));
  // These two runtime calls are safe here, since they only look in a table.
  using Describe = decltype(&cudaGetErrorName);
  const auto name = runtime_error_name.find<Describe>("cudaGetErrorName", call_.caller());
  const auto text = runtime_error_text.find<Describe>("cudaGetErrorString", call_.caller());
  const auto code = static_cast<cudaError_t>(result_);
  return {code, name != nullptr ? name(code) : "cudaError",
          text != nullptr ? text(code) : "no text"};
}

ledger::EventRecord* record_refusal(record::Call call, Space space, const Request& request,
                                    const ledger::Error& error, Purpose purpose) {
  const bool is_shortage = error.code == CUDA_ERROR_OUT_OF_MEMORY && purpose != Purpose::kDriver;
  return record::record_event(
      {call, space, request, error, nullptr, purpose, is_shortage ? find_device_facts : nullptr});
}

}  // namespace memwatch::hooks::cuda
