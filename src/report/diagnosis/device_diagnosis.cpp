#include "report/diagnosis/device_diagnosis.h"

#include "report/diagnosis/size_diagnosis.h"
#include "report/text.h"

namespace memwatch::report {
namespace {

// cudaError numbers, which are part of CUDA's ABI.
constexpr int kMemoryAllocation = 2;
constexpr int kStubLibrary = 34;
constexpr int kInsufficientDriver = 35;
constexpr int kNoDevice = 100;
constexpr int kFirstKernelFault = 700;
constexpr int kLastKernelFault = 719;

std::string_view advice_for_error(int code) {
  if (code == kInsufficientDriver)
    return "install an NVIDIA driver as new as this CUDA runtime, or give the container a GPU";
  if (code == kStubLibrary) return "take CUDA's stubs folder off the library path";
  if (code == kNoDevice) return "check nvidia-smi and CUDA_VISIBLE_DEVICES";
  if (code >= kFirstKernelFault && code <= kLastKernelFault) {
    return "an earlier kernel failed: run with CUDA_LAUNCH_BLOCKING=1 to find it";
  }
  return "look the error up in the CUDA runtime's documentation";
}

}  // namespace

Diagnosis diagnose_device(const FailureFacts& facts) {
  if (facts.error_code != kMemoryAllocation) {
    return {Verdict::kNotMemory,
            false,
            {"not a shortage: only CUDA error 2 means that, so freeing will not help"},
            std::string(advice_for_error(facts.error_code))};
  }
  if (auto bug = diagnose_size_bug(facts.request)) return *bug;
  const std::uint64_t total = facts.inside.device_total_bytes;
  const std::uint64_t free = std::min(facts.inside.device_free_bytes, total);
  if (auto large = diagnose_too_large(facts.request.bytes(), total, "the whole device"))
    return *large;

  Diagnosis diagnosis{
      Verdict::kUnknown, true, {}, "see what nvidia-smi lists on this device", true};
  if (total == 0) {
    diagnosis.cause = {"the driver gave no figures for the device"};
    return diagnosis;
  }
  const std::uint64_t used = total - free;
  const std::uint64_t tracked = std::min(facts.live_bytes, used);
  diagnosis.cause = {
      fmt::format("{} has {} free of {}", to_text(facts.space), size_text(free), size_text(total)),
      fmt::format("{} live from cudaMalloc here + {} in contexts, other calls and other processes",
                  size_text(tracked), size_text(used - tracked))};
  // Allocations are rounded up to 2 MiB, and the driver keeps a little back.
  const bool does_not_fit = facts.request.bytes() + 32 * kMiB > free;
  if (does_not_fit && tracked >= used / 2) {
    diagnosis.verdict = Verdict::kDeviceFull;
    diagnosis.next = "use a smaller batch or a bigger device";
  }
  return diagnosis;
}

}  // namespace memwatch::report
