#include <algorithm>
#include <array>
#include <ranges>

#include "diagnosis/failure_rules.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

using ledger::Purpose;

// The runtime and the driver share these numbers, which are part of CUDA's ABI.
constexpr int kInvalidValue = 1;
constexpr int kStubLibrary = 34;
constexpr int kInsufficientDriver = 35;
constexpr int kNoDevice = 100;
constexpr int kNoContext = 201;
constexpr std::array kKernelFaults = {700, 702, 710, 714, 715, 716, 717, 718, 719};

std::string_view advice_for_error(int code) {
  if (code == kInsufficientDriver)
    return "install an NVIDIA driver as new as this CUDA runtime, or give the container a GPU";
  if (code == kInvalidValue) return "check the call's size, alignment and flags";
  if (code == kNoContext) return "make a context current on this thread first";
  if (code == kStubLibrary) return "take CUDA's stubs folder off the library path";
  if (code == kNoDevice) return "check nvidia-smi and CUDA_VISIBLE_DEVICES";
  if (std::ranges::count(kKernelFaults, code) != 0) {
    return "an earlier kernel failed: run with CUDA_LAUNCH_BLOCKING=1 to find it";
  }
  return "look the error up in CUDA's documentation";
}

Diagnosis shortage(Verdict verdict, std::string cause, std::string next,
                   bool holders_matter = false) {
  return {verdict, true, {std::move(cause)}, std::move(next), holders_matter};
}

// CUDA reports a want of host memory, or of addresses, with the same error.

std::optional<Diagnosis> check_address_space(const FailureFacts& facts) {
  const SystemFacts& system = facts.system;
  if (!system.address_space_limit) return std::nullopt;
  // The driver reserves many GiB of addresses for itself as it starts.
  const std::uint64_t wanted = facts.purpose == Purpose::kDriver ? 4 * kGiB : facts.request.bytes();
  if (system.virtual_bytes + wanted <= *system.address_space_limit) return std::nullopt;
  return shortage(
      Verdict::kAddressSpaceLimit,
      fmt::format("the address-space limit (ulimit -v) is {} and {} is in use; CUDA "
                  "needs addresses for device memory too",
                  size_text(*system.address_space_limit), size_text(system.virtual_bytes)),
      "lift ulimit -v for CUDA programs, and limit their memory with a cgroup");
}

std::optional<Diagnosis> check_host(const FailureFacts& facts, std::uint64_t host_bytes) {
  // For the driver's page tables and the like.
  constexpr std::uint64_t kDriverNeeds = 64 * kMiB;
  const SystemFacts& system = facts.system;
  if (system.ram_bytes == 0 || system.available_bytes >= host_bytes + kDriverNeeds) return {};
  return shortage(Verdict::kHostFull, "it is the host's RAM that has run out, not the device's",
                  "free host memory, or pin less of it", host_bytes != 0);
}

Diagnosis diagnose_off_device(const FailureFacts& facts) {
  const bool takes_ram = !is_device(facts.space) && facts.purpose != Purpose::kAddresses;
  const std::uint64_t host_bytes = takes_ram ? facts.request.bytes() : 0;
  const bool pinned = facts.space == Space::kPinned;
  const std::uint64_t capacity = pinned ? facts.system.ram_bytes : 0;
  if (auto large = diagnose_too_large(host_bytes, capacity, "this machine's RAM")) return *large;
  if (auto limit = check_address_space(facts)) return *limit;
  if (facts.purpose == Purpose::kAddresses) {
    return shortage(Verdict::kUnknown,
                    "CUDA had no range of addresses; the device need not be full",
                    "reserve smaller ranges, and free those that are no longer used");
  }
  if (auto host = check_host(facts, host_bytes)) return *host;
  return shortage(Verdict::kUnknown, "CUDA was refused host memory, though the host has some left",
                  pinned ? "pin less, or check the container's memory limit and ulimit -l"
                         : "check the container's memory limit and ulimit -v",
                  takes_ram);
}

// The device

std::string_view wanted_for(Purpose purpose) {
  if (purpose == Purpose::kContext) return "a new context";
  return purpose == Purpose::kCode ? "the module or graph" : "this block";
}

// What has to be free. Blocks are rounded up to pages, and the driver keeps a little back.
std::uint64_t needed_bytes(const FailureFacts& facts, const DeviceState& device) {
  if (facts.request.bytes() == 0) return device.context_allowance();
  return facts.request.bytes() + std::min(32 * kMiB, device.total_bytes / 64);
}

std::optional<Diagnosis> check_others(const FailureFacts& facts, const DeviceState& device,
                                      std::uint64_t free) {
  const std::uint64_t others = device.others_bytes.value_or(
      Figures::at_least_zero(device.untracked_bytes - device.context_allowance()));
  const std::uint64_t own = device.total_bytes - free - others;
  if (others <= own || free + others < facts.request.bytes()) return std::nullopt;
  return shortage(
      Verdict::kDeviceShared,
      device.others_bytes
          ? fmt::format("other processes hold {} of this device", size_text(others))
          : fmt::format("{} of this device is in no block of this process, which is more than a "
                        "context takes: other processes most likely hold it",
                        size_text(device.untracked_bytes)),
      "stop them (nvidia-smi lists them), or pick another device with CUDA_VISIBLE_DEVICES");
}

std::optional<Diagnosis> check_idle_bytes(const FailureFacts& facts, const DeviceState& device,
                                          std::uint64_t free) {
  const std::uint64_t cached = device.cache_reserved_bytes - device.cache_allocated_bytes;
  // Every cache has some slack, which says nothing about a device that is simply full.
  const auto explains = [&](std::uint64_t idle) {
    return idle != 0 && idle >= device.tracked_bytes / 20 && idle + free >= facts.request.bytes();
  };
  const bool is_torch =
      facts.purpose == Purpose::kCacheAttempt || facts.purpose == Purpose::kCacheRefused;
  if (explains(cached) && is_torch) {
    const bool is_expandable = facts.call == "cuMemCreate";
    return shortage(
        Verdict::kFragmentation,
        fmt::format("PyTorch has {} cached but unused, in pieces that are too small or "
                    "belong to other streams or graphs",
                    size_text(cached)),
        fmt::format(
            "{}make long-lived tensors before temporary ones",
            is_expandable ? "" : "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or "));
  }
  if (explains(cached)) {
    return shortage(
        Verdict::kFragmentation,
        fmt::format("PyTorch has {} cached but unused, which only its own tensors can use",
                    size_text(cached)),
        "call torch.cuda.empty_cache() before this call");
  }
  if (!explains(device.pool_idle_bytes)) return std::nullopt;
  return shortage(Verdict::kFragmentation,
                  fmt::format("the stream-ordered pool keeps {} that no block uses",
                              size_text(device.pool_idle_bytes)),
                  "synchronise and call cudaMemPoolTrimTo, or lower the pool's release threshold");
}

Diagnosis diagnose_with_room(const FailureFacts& facts, std::uint64_t free) {
  if (auto limit = check_address_space(facts)) return *limit;
  if (auto host = check_host(facts, 0)) return *host;
  if (facts.purpose == Purpose::kPoolBlock || facts.request.bytes() == 0) {
    return shortage(
        Verdict::kUnknown,
        fmt::format("CUDA refused {} with {} free", wanted_for(facts.purpose), size_text(free)),
        facts.purpose == Purpose::kPoolBlock ? "check the pool's maxSize"
                                             : "see what nvidia-smi lists on this device");
  }
  return shortage(
      Verdict::kFragmentation,
      fmt::format("{} is free, but the driver would not give it in one piece", size_text(free)),
      "allocate the large blocks first, or work in smaller pieces");
}

Diagnosis diagnose_on_device(const FailureFacts& facts, const DeviceState& device) {
  const std::uint64_t bytes = facts.request.bytes();
  if (auto large = diagnose_too_large(bytes, device.total_bytes, "the whole device")) return *large;
  if (facts.purpose == Purpose::kCacheLimit) {
    return shortage(Verdict::kFrameworkLimit,
                    fmt::format("PyTorch refused without asking CUDA: its own cap does not allow "
                                "this on top of the {} that it has reserved",
                                size_text(device.cache_reserved_bytes)),
                    "raise the fraction in torch.cuda.set_per_process_memory_fraction or "
                    "PYTORCH_CUDA_ALLOC_CONF",
                    true);
  }
  if (!device.free_bytes) {
    if (auto limit = check_address_space(facts)) return *limit;
    if (auto host = check_host(facts, 0)) return *host;
    return shortage(Verdict::kUnknown,
                    fmt::format("there was no room for {}; without a context or NVML, who holds "
                                "the device is unknown",
                                wanted_for(facts.purpose)),
                    "see what nvidia-smi lists on this device", bytes != 0);
  }
  const std::uint64_t free = *device.free_bytes;
  if (free >= needed_bytes(facts, device)) return diagnose_with_room(facts, free);
  if (auto shared = check_others(facts, device, free)) return *shared;
  if (auto idle = check_idle_bytes(facts, device, free)) return *idle;
  return shortage(Verdict::kDeviceFull,
                  fmt::format("this process has left no room for {}", wanted_for(facts.purpose)),
                  "use a smaller batch or a bigger device", true);
}

// The evidence

std::string shares_text(const DeviceState& device) {
  std::string text = size_text(device.tracked_bytes) + " in this process's blocks";
  const auto add = [&](std::uint64_t bytes, std::string_view what) {
    if (bytes != 0) text += fmt::format(" + {} {}", size_text(bytes), what);
  };
  add(device.pool_idle_bytes, "kept by its pool");
  add(device.graph_bytes, "in its graphs");
  add(device.untracked_bytes, device.others_bytes ? "untracked (context, code, rounding)"
                                                  : "untracked (context, code, other processes)");
  add(device.others_bytes.value_or(0), "in other processes");
  return text;
}

void add_evidence(std::vector<std::string>& cause, Space space, const DeviceState& device) {
  constexpr std::size_t kOthersShown = 4;
  if (device.total_bytes == 0) return;
  const std::string name = fmt::format("{} ({})", to_text(space), printable(device.name));
  if (!device.free_bytes) {
    cause.push_back(fmt::format("{} has {} in all", name, size_text(device.total_bytes)));
    return;
  }
  cause.push_back(fmt::format("{} has {} free of {}", name, size_text(*device.free_bytes),
                              size_text(device.total_bytes)));
  cause.push_back(shares_text(device));
  std::string others;
  for (const DeviceUser& user : device.others | std::views::take(kOthersShown)) {
    others += fmt::format("{} pid {} with {}", others.empty() ? "the others:" : ",", user.pid,
                          size_text(user.bytes));
  }
  if (!others.empty()) cause.push_back(others);
  if (device.cache_reserved_bytes == 0) return;
  cause.push_back(
      fmt::format("of those blocks PyTorch has reserved {}, with {} allocated to tensors",
                  size_text(device.cache_reserved_bytes), size_text(device.cache_allocated_bytes)));
}

}  // namespace

Diagnosis diagnose_device(const FailureFacts& facts) {
  if (facts.error_code != ledger::kCudaOutOfMemory) {
    return {Verdict::kNotMemory,
            false,
            {"not a shortage: only CUDA error 2 means that, so freeing will not help"},
            std::string(advice_for_error(facts.error_code))};
  }
  if (auto bug = diagnose_size_bug(facts.request)) return *bug;
  const bool on_device =
      facts.device && facts.purpose != Purpose::kDriver && facts.purpose != Purpose::kAddresses;
  Diagnosis diagnosis =
      on_device ? diagnose_on_device(facts, *facts.device) : diagnose_off_device(facts);
  if (on_device) add_evidence(diagnosis.cause, facts.space, *facts.device);
  if (facts.system.ram_bytes != 0) {
    diagnosis.cause.push_back(fmt::format("the host has {} available of {}",
                                          size_text(facts.system.available_bytes),
                                          size_text(facts.system.ram_bytes)));
  }
  return diagnosis;
}

}  // namespace memwatch::report
