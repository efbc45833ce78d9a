#include "kernel/nvml.h"

#include <dlfcn.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <span>

#include "base/system.h"
#include "kernel/files.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

constexpr int kPatienceMilliseconds = 2000;

// nvmlMemory_t and nvmlProcessInfo_v2_t. Their header is not part of the runtime's.
struct MemoryInfo {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
};
struct ProcessInfo {
  unsigned pid;
  std::uint64_t bytes;  // All ones when it is not available.
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct Answer {
  MemoryInfo memory;
  unsigned count;
  std::array<ProcessInfo, 160> processes;
};
static_assert(sizeof(Answer) <= PIPE_BUF, "it must arrive in one piece");

template <class... Arguments>
bool succeeds(void* library, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == 0;
}

// NVML must match the driver, and containers often have both only on LD_LIBRARY_PATH, which the
// watcher is started without. Empty for another user's process, which may not choose our code.
std::string driver_folder(int pid) {
  struct stat owner{};
  if (stat(fmt::format("/proc/{}/maps", pid).c_str(), &owner) != 0 || owner.st_uid != geteuid())
    return {};
  for (const KernelMapping& mapping : read_mappings(pid)) {
    const std::size_t name = mapping.label.rfind("/libcuda.so");
    if (name != std::string::npos) return mapping.label.substr(0, name + 1);
  }
  return {};
}

bool ask(int pid, const std::string& uuid, Answer& answer) {
  constexpr const char* kName = "libnvidia-ml.so.1";
  void* library = dlopen((driver_folder(pid) + kName).c_str(), RTLD_LAZY);
  if (library == nullptr) library = dlopen(kName, RTLD_LAZY);
  if (library == nullptr || !succeeds(library, "nvmlInit_v2")) return false;
  void* device = nullptr;
  const auto find = [&](const char* prefix) {
    return succeeds(library, "nvmlDeviceGetHandleByUUID", (prefix + uuid).c_str(), &device);
  };
  answer.count = answer.processes.size();
  return (find("GPU-") || find("MIG-")) &&
         succeeds(library, "nvmlDeviceGetMemoryInfo", device, &answer.memory) &&
         succeeds(library, "nvmlDeviceGetComputeRunningProcesses_v3", device, &answer.count,
                  answer.processes.data());
}

}  // namespace

std::optional<DeviceUsers> ask_nvml(int pid, const std::string& uuid) {
  std::array<int, 2> ends{};
  if (uuid.empty() || pipe(ends.data()) != 0) return std::nullopt;
  const sys::Descriptor from_child(ends[0]);
  Answer answer{};
  const pid_t child = fork();
  if (child == 0)
    _exit(ask(pid, uuid, answer) && write(ends[1], &answer, sizeof answer) > 0 ? 0 : 1);
  close(ends[1]);
  if (child < 0) return std::nullopt;

  pollfd readable{from_child.get(), POLLIN, 0};
  const bool in_time = poll(&readable, 1, kPatienceMilliseconds) == 1;
  kill(child, SIGKILL);
  // One that is stuck in the driver may never end.
  waitpid(child, nullptr, in_time ? 0 : WNOHANG);
  if (!in_time || read(from_child.get(), &answer, sizeof answer) != sizeof answer)
    return std::nullopt;

  DeviceUsers users{answer.memory.free, {}};
  const std::size_t count = std::min<std::size_t>(answer.count, answer.processes.size());
  for (const ProcessInfo& process : std::span(answer.processes).first(count)) {
    if (process.bytes > answer.memory.total) continue;
    users.processes.push_back({static_cast<int>(process.pid), process.bytes});
  }
  return users;
}

}  // namespace memwatch::report
