// A stand-in for libnvidia-ml.so.1. The watcher loads it, so it knows only what the test tells it.
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "settings.h"

constexpr int kNotSupported = 3;

struct Memory {
  unsigned long long total, free, used;
};
struct ProcessInfo {
  unsigned pid;
  unsigned long long bytes;
  unsigned gpu_instance, compute_instance;
};

extern "C" {

int nvmlInit_v2() {
  if (mock::setting("MOCK_NVML_HANGS", 0) != 0) sleep(60);
  return 0;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, void** /*device*/) {
  constexpr int kNotFound = 6;
  return std::strcmp(uuid, "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0") == 0 ? 0 : kNotFound;
}

int nvmlDeviceGetMemoryInfo(void* /*device*/, Memory* memory) {
  *memory = {mock::capacity(), mock::capacity() - mock::others_bytes(), mock::others_bytes()};
  return 0;
}

// From the file that MOCK_NVML_PROCESSES names: a pid and its MiB on each line.
int nvmlDeviceGetComputeRunningProcesses_v3(void* /*device*/, unsigned* count, ProcessInfo* list) {
  const char* path = std::getenv("MOCK_NVML_PROCESSES");
  if (path == nullptr) return kNotSupported;
  std::ifstream lines(path);
  *count = 0;
  for (unsigned pid = 0, size = 0; lines >> pid >> size;) {
    list[(*count)++] = {pid, size * mock::kMiB, 0, 0};
  }
  return 0;
}

// PyTorch looks for these when it runs out of memory.
int nvmlDeviceGetHandleByPciBusId_v2() { return 0; }
int nvmlDeviceGetComputeRunningProcesses(void* /*device*/, unsigned* count) { return *count = 0; }
int nvmlDeviceGetNvLinkRemoteDeviceType() { return kNotSupported; }
int nvmlDeviceGetNvLinkRemotePciInfo_v2() { return kNotSupported; }
int nvmlSystemGetCudaDriverVersion_v2() { return kNotSupported; }

}  // extern "C"
