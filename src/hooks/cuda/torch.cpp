#include "hooks/cuda/torch.h"

#include <utility>

#include "hooks/cuda/api_call.h"
#include "hooks/cuda/lookup.h"
#include "hooks/hook.h"

// The mangled names pin the signatures: a PyTorch that changes them no longer reaches these hooks.
#define MEMWATCH_REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define MEMWATCH_REPORT_OUT_OF_MEMORY "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

namespace memwatch::hooks::cuda::torch {

// c10::Device, with the rest of its register, which is forwarded as it came.
struct Device {
  std::int8_t type;
  std::int8_t index;
  std::array<std::int8_t, 6> rest;

  [[nodiscard]] bool is_cuda() const { return type == 1 && index >= 0; }
  [[nodiscard]] Space space() const { return device_space(static_cast<std::uint8_t>(index)); }
};

namespace {

constexpr const char* kCallName = "PyTorch allocator";

constinit Lookup real_report_usage;
constinit Lookup real_report_out_of_memory;

// The first refusal of the request that this thread is in. PyTorch may leave a request by another
// exception, and never say how it ended, so what follows has to fit it.
struct Attempt {
  ledger::EventRecord* event;
  std::uint64_t bytes;
  std::uint32_t generation;
  std::uint32_t refusals;

  [[nodiscard]] bool is_open() const {
    return event != nullptr && generation == record::process.generation;
  }

  // An expandable segment is asked for a page at a time, whatever the tensor's size.
  [[nodiscard]] bool may_be_for(std::uint64_t tensor_bytes) const {
    constexpr std::uint64_t kMostRounding = 64 * kMiB;
    return is_open() &&
           (field_text(event->key.call) == "cuMemCreate" ||
            std::max(bytes, tensor_bytes) - std::min(bytes, tensor_bytes) <= kMostRounding);
  }
};
constinit thread_local Attempt attempt{};

void note_usage(record::Call call, std::uint64_t address, std::int64_t change,
                std::uint64_t allocated, Device device) {
  Holdings* holdings = device.is_cuda() ? Holdings::of_process() : nullptr;
  ledger::DeviceRecord* record = holdings == nullptr ? nullptr : holdings->device(device.space());
  if (record == nullptr) return;
  // The counts have one writer, since PyTorch holds the device's lock.
  record->cache.allocated_bytes.set(allocated);
  record->cache.reports.add_as_owner(1);
  if (change <= 0) {
    if (Holding* tensor = holdings->table.hide(Kind::kTensor, address)) holdings->discard(*tensor);
    return;
  }
  if (const Attempt ended = std::exchange(attempt, {}); ended.may_be_for(change)) {
    ended.event->recovered.add(1);
    record->cache.retries.add(1);
  }
  holdings->add(
      call, {Kind::kTensor, address, cache_in(device.space()), static_cast<std::uint64_t>(change)});
}

void note_out_of_memory(record::Call call, std::uint64_t bytes, Device device) {
  Holdings* holdings = device.is_cuda() ? Holdings::of_process() : nullptr;
  if (holdings == nullptr) return;
  if (ledger::DeviceRecord* record = holdings->device(device.space())) {
    record->cache.out_of_memory.add(1);
  }
  const Attempt ended = std::exchange(attempt, {});
  ledger::EventRecord* refusal = ended.event;
  if (!ended.is_open()) {
    record_refusal(call, device.space(), {bytes},
                   {CUDA_ERROR_OUT_OF_MEMORY, "OutOfMemoryError", "out of memory"},
                   Purpose::kCacheLimit);
    return;
  }
  refusal->count.add(-1);
  // A segment may be bigger than its tensor, or one page of it.
  record_refusal(
      {refusal->key.call.data(), call.frame}, device.space(), {std::max(bytes, ended.bytes)},
      {refusal->key.error, field_text(refusal->error_name), field_text(refusal->error_text)},
      Purpose::kCacheRefused);
}

}  // namespace

bool is_hooked_symbol(std::string_view symbol) {
  return symbol == MEMWATCH_REPORT_USAGE || symbol == MEMWATCH_REPORT_OUT_OF_MEMORY;
}

bool is_allocator(const void* caller) {
  const ledger::ModuleId module = module_at(caller);
  return module != ledger::kNoModule && base_name(record::inherited.code.modules.get(module).path())
                                            .starts_with(ledger::kCacheModule);
}

bool reports_outcome(const void* caller) {
  return is_allocator(caller) && unwind::caller_imports(caller, MEMWATCH_REPORT_USAGE) &&
         unwind::caller_imports(caller, MEMWATCH_REPORT_OUT_OF_MEMORY) &&
         find_variable(environ, "PYTORCH_NO_CUDA_MEMORY_CACHING") != "1";
}

void note_refusal(record::Call call, Space space, std::uint64_t bytes, const ledger::Error& error) {
  // It tries once, again after freeing oversized blocks, and again after freeing all of them.
  constexpr std::uint32_t kMostTries = 3;
  if (attempt.is_open() && attempt.bytes == bytes && ++attempt.refusals <= kMostTries) return;
  attempt = {record_refusal(call, space, {bytes}, error, Purpose::kCacheAttempt), bytes,
             record::process.generation, 1};
}

// Both hooks forward the call, or PyTorch's own profiler would lose its events.

MEMWATCH_EXPORT void report_usage(void* address, std::int64_t change, std::size_t allocated,
                                  std::size_t reserved, Device device) asm(MEMWATCH_REPORT_USAGE);
void report_usage(void* address, std::int64_t change, std::size_t allocated, std::size_t reserved,
                  Device device) {
  const record::Call call = MEMWATCH_CALL(kCallName);
  note_usage(call, id_of(address), change, allocated, device);
  const auto real =
      real_report_usage.find<decltype(&report_usage)>(MEMWATCH_REPORT_USAGE, call.caller());
  if (real != nullptr) real(address, change, allocated, reserved, device);
}

MEMWATCH_EXPORT void report_out_of_memory(std::int64_t bytes, std::size_t allocated,
                                          std::size_t reserved,
                                          Device device) asm(MEMWATCH_REPORT_OUT_OF_MEMORY);
void report_out_of_memory(std::int64_t bytes, std::size_t allocated, std::size_t reserved,
                          Device device) {
  const record::Call call = MEMWATCH_CALL(kCallName);
  note_out_of_memory(call, bytes, device);
  const auto real = real_report_out_of_memory.find<decltype(&report_out_of_memory)>(
      MEMWATCH_REPORT_OUT_OF_MEMORY, call.caller());
  if (real != nullptr) real(bytes, allocated, reserved, device);
}

}  // namespace memwatch::hooks::cuda::torch
