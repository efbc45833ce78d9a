#include "hooks/cuda/device.h"

#include <cuda.h>

#include "hooks/cuda/lookup.h"

namespace memwatch::hooks::cuda {
namespace {

constinit Lookup<CUresult(CUdevice*)> get_device("cuCtxGetDevice");
constinit Lookup<decltype(cuMemGetInfo_v2)> get_memory("cuMemGetInfo_v2");
constinit Lookup<decltype(cuThreadExchangeStreamCaptureMode)> exchange_capture_mode(
    "cuThreadExchangeStreamCaptureMode");

// There is one driver in a process, whoever asks.
template <class Function, class... Arguments>
bool succeeds(Lookup<Function>& lookup, Arguments... arguments) {
  Function* function = lookup.for_caller(nullptr);
  return function != nullptr && function(arguments...) == CUDA_SUCCESS;
}

}  // namespace

ledger::Space current_device_space() {
  const sys::ErrnoKept errno_kept;
  CUdevice device = 0;
  return ledger::device_space(succeeds(get_device, &device) ? device : 0);
}

void find_device_facts(ledger::InsideFacts& facts) {
  CUdevice device = 0;
  if (!succeeds(get_device, &device)) return;
  // In the default mode, the query would invalidate a stream capture in any thread.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  if (!succeeds(exchange_capture_mode, &mode)) return;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  if (succeeds(get_memory, &free_bytes, &total_bytes)) {
    facts.device_free_bytes.set(free_bytes);
    facts.device_total_bytes.set(total_bytes);
  }
  succeeds(exchange_capture_mode, &mode);
}

}  // namespace memwatch::hooks::cuda
