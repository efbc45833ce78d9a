#include "diagnosis/diagnosis.h"

#include <algorithm>
#include <numeric>

#include "base/units.h"

namespace memwatch::report {
namespace {

// In a container NVML gives the host's pids, and the process is then known only by its size.
auto find_own(std::vector<DeviceUser>& users, int pid, std::uint64_t least, std::uint64_t most) {
  const auto by_pid = std::ranges::find_if(
      users, [&](const DeviceUser& user) { return user.pid == pid && user.bytes >= least; });
  if (by_pid != users.end()) return by_pid;
  auto lightest = users.end();
  for (auto user = users.begin(); user != users.end(); ++user) {
    if (user->bytes >= least && user->bytes <= most) lightest = user;
  }
  return lightest;
}

}  // namespace

void apportion(DeviceState& device, std::uint64_t tracked, const std::optional<DeviceUsers>& users,
               int pid) {
  // Only a thread with a context is told the free bytes.
  const bool may_be_listed = device.free_bytes || tracked != 0;
  if (!device.free_bytes && users) device.free_bytes = users->free_bytes;
  if (device.total_bytes == 0) device.free_bytes.reset();
  if (!device.free_bytes) return;
  device.free_bytes = std::min(*device.free_bytes, device.total_bytes);

  const std::uint64_t used = device.total_bytes - *device.free_bytes;
  std::uint64_t rest = used;
  device.tracked_bytes = tracked;
  for (std::uint64_t* part :
       {&device.tracked_bytes, &device.pool_idle_bytes, &device.graph_bytes}) {
    *part = std::min(*part, rest);
    rest -= *part;
  }
  device.untracked_bytes = rest;
  if (!users) return;

  std::vector<DeviceUser> others = users->processes;
  std::ranges::stable_sort(others, std::greater(), &DeviceUser::bytes);
  const std::uint64_t known = used - rest;
  std::uint64_t own_bytes = 0;
  if (may_be_listed) {
    const std::uint64_t most = others.size() == 1 ? used : known + 2 * device.context_allowance();
    const auto own = find_own(others, pid, device.tracked_bytes, most);
    if (own == others.end()) return;
    own_bytes = own->bytes;
    others.erase(own);
  }
  const std::uint64_t not_own = used - std::clamp(own_bytes, known, used);
  const std::uint64_t listed =
      std::accumulate(others.begin(), others.end(), std::uint64_t{0},
                      [](std::uint64_t sum, const DeviceUser& user) { return sum + user.bytes; });
  // A little is the driver's own. More belongs to processes in containers that NVML leaves out.
  const bool some_are_hidden = not_own > listed + device.context_allowance();
  device.others_bytes = some_are_hidden ? not_own : std::min(listed, not_own);
  device.untracked_bytes = rest - *device.others_bytes;
  device.others = std::move(others);
}

}  // namespace memwatch::report
