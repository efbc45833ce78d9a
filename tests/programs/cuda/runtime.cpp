// Uses the runtime API. Linked against the mock or NVIDIA's, shared or static.
#include <cuda_runtime_api.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <thread>
#include <vector>

#include "scenario.h"

extern "C" {
cudaError_t cudaMallocAsync_ptsz(void** address, size_t bytes, cudaStream_t stream);
cudaError_t cudaFreeAsync_ptsz(void* address, cudaStream_t stream);
}

namespace {

void* block;
constexpr cudaChannelFormatDesc kTwoFloats{32, 32, 0, 0, cudaChannelFormatKindFloat};

[[gnu::noinline]] void* hold(std::size_t bytes) {
  CHECK(cudaMalloc(&block, bytes));
  return block;
}

std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  CHECK(cudaMemGetInfo(&free, &total));
  return free;
}

std::size_t wanted_bytes() { return std::strtoull(std::getenv("BYTES"), nullptr, 10); }

}  // namespace

SCENARIO(plain) {
  void* first = nullptr;
  CHECK(cudaMalloc(&first, 8 * kMiB));
  CHECK(cudaMalloc(&block, 1000));
  CHECK(cudaFree(first));
  CHECK(cudaMalloc(&block, 0));
  CHECK(cudaFree(nullptr));
}

SCENARIO(pitched) {
  std::size_t pitch = 0;
  cudaPitchedPtr volume{};
  CHECK(cudaMallocPitch(&block, &pitch, 1000, 10));
  CHECK(cudaMalloc3D(&volume, {1000, 10, 3}));
  CHECK(cudaFree(block));
  CHECK(cudaFree(volume.ptr));
}

SCENARIO(managed) {
  CHECK(cudaMallocManaged(&block, 3 * kMiB, cudaMemAttachGlobal));
  CHECK(cudaFree(block));
}

SCENARIO(pinned) {
  alignas(4096) static char buffer[8192];
  void* other = nullptr;
  CHECK(cudaMallocHost(&block, 100));
  CHECK(cudaHostAlloc(&other, 2000, 0));
  CHECK(cudaHostRegister(buffer, sizeof buffer, 0));
  CHECK(cudaHostUnregister(buffer));
  CHECK(cudaFreeHost(other));
  CHECK(cudaFreeHost(block));
}

SCENARIO(arrays) {
  cudaArray_t flat = nullptr;
  cudaArray_t deep = nullptr;
  cudaMipmappedArray_t pyramid = nullptr;
  CHECK(cudaMallocArray(&flat, &kTwoFloats, 64, 32, 0));
  CHECK(cudaMalloc3DArray(&deep, &kTwoFloats, {16, 8, 4}, 0));
  CHECK(cudaMallocMipmappedArray(&pyramid, &kTwoFloats, {8, 4, 5}, 3, cudaArrayLayered));
  CHECK(cudaFreeArray(flat));
  CHECK(cudaFreeArray(deep));
  CHECK(cudaFreeMipmappedArray(pyramid));
}

SCENARIO(async) {
  void* second = nullptr;
  void* third = nullptr;
  CHECK(cudaMallocAsync(&block, 100, nullptr));
  CHECK(cudaMallocAsync_ptsz(&second, 2000, nullptr));
  CHECK(cudaMallocAsync(&third, 30000, nullptr));
  CHECK(cudaFreeAsync(block, nullptr));
  CHECK(cudaFreeAsync_ptsz(second, nullptr));
  CHECK(cudaFree(third));
}

SCENARIO(pool_on_device_2) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 2};
  cudaMemPool_t pool = nullptr;
  CHECK(cudaMemPoolCreate(&pool, &properties));
  CHECK(cudaMallocFromPoolAsync(&block, 5000, pool, nullptr));
}

SCENARIO(captured) {
  cudaGraph_t graph = nullptr;
  CHECK(cudaFree(nullptr));
  CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  CHECK(cudaMallocAsync_ptsz(&block, kMiB, nullptr));
  CHECK(cudaFreeAsync_ptsz(block, nullptr));
  CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
}

SCENARIO(refused_in_capture) {
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed));
  EXPECT_EQUAL(cudaMalloc(&block, std::size_t{1} << 42), cudaErrorMemoryAllocation);
  CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
}

SCENARIO(every_device) {
  std::vector<void*> blocks;
  for (int device = 0; device < 4; ++device) {
    CHECK(cudaSetDevice(device));
    blocks.push_back(hold((device + 1) * kMiB));
  }
  CHECK(cudaFree(blocks[1]));
}

SCENARIO(reset) {
  hold(kMiB);
  CHECK(cudaMallocHost(&block, 100));
  CHECK(cudaMallocManaged(&block, 200, cudaMemAttachGlobal));
  CHECK(cudaMallocAsync(&block, 300, nullptr));
  CHECK(cudaDeviceReset());
}

SCENARIO(threads) {
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      for (std::size_t round = 0; round < 2000; ++round) {
        void* own = nullptr;
        CHECK(cudaMalloc(&own, 512));
        CHECK(cudaFree(own));
      }
    });
  }
}

// Only the mock can be used on both sides of a fork.
SCENARIO(forked) {
  void* inherited = hold(kMiB);
  if (fork() == 0) {
    CHECK(cudaFree(inherited));
    hold(2 * kMiB);
    std::exit(0);
  }
  int status = 0;
  wait(&status);
  CHECK(status);
}

// Prints what the driver says that a block took.
SCENARIO(measured) {
  const std::size_t before = free_bytes();
  hold(512 * kMiB);
  std::printf("%zu\n", before - free_bytes());
}

// Prints the result, errno and the last error, twice.
SCENARIO(request) {
  errno = 0;
  const cudaError_t result = cudaMalloc(&block, wanted_bytes());
  const int error = errno;
  const cudaError_t last = cudaGetLastError();
  std::printf("%d %d %d %d\n", result, error, last, cudaGetLastError());
}

SCENARIO(request_pinned) {
  EXPECT_EQUAL(cudaMallocHost(&block, wanted_bytes()), cudaErrorMemoryAllocation);
}
SCENARIO(create_context) { EXPECT_EQUAL(cudaFree(nullptr), cudaErrorMemoryAllocation); }

SCENARIO(overflow) {
  const volatile unsigned rows = 50'000;
  const int elements = static_cast<int>(rows * rows);
  EXPECT_EQUAL(cudaMalloc(&block, elements), cudaErrorMemoryAllocation);
}

SCENARIO(hold_most) { hold(free_bytes() / 4 * 3); }

SCENARIO(ask_too_much) {
  EXPECT_EQUAL(cudaMalloc(&block, free_bytes() + 64 * kMiB), cudaErrorMemoryAllocation);
  EXPECT_EQUAL(cudaGetLastError(), cudaErrorMemoryAllocation);
}

SCENARIO(retry) {
  const std::size_t bytes = free_bytes() / 4 * 3;
  void* cached = hold(bytes);
  while (cudaMalloc(&block, bytes) != cudaSuccess) CHECK(cudaFree(cached));
}

SCENARIO(fail_often) {
  for (int round = 0; round < 100'000; ++round) {
    EXPECT_EQUAL(cudaMalloc(&block, std::size_t{1} << 40), cudaErrorMemoryAllocation);
  }
}

SCENARIO(each_kind_refused) {
  std::size_t pitch = 0;
  cudaPitchedPtr volume{};
  cudaArray_t array = nullptr;
  EXPECT_EQUAL(cudaMallocPitch(&block, &pitch, 1000, 10), cudaErrorMemoryAllocation);
  EXPECT_EQUAL(cudaMalloc3D(&volume, {1000, 10, 3}), cudaErrorMemoryAllocation);
  EXPECT_EQUAL(cudaMallocArray(&array, &kTwoFloats, 64, 32, 0), cudaErrorMemoryAllocation);
  EXPECT_EQUAL(cudaMallocAsync(&block, 2000, nullptr), cudaErrorMemoryAllocation);
}

SCENARIO(fill_pool) {
  CHECK(cudaMallocAsync(&block, free_bytes() / 4 * 3, nullptr));
  CHECK(cudaFreeAsync(block, nullptr));
}

SCENARIO(sticky_error) {
  void* kept = hold(kMiB);
  cudaMemset(nullptr, 0, 1);
  EXPECT_EQUAL(cudaMalloc(&block, kMiB), cudaErrorIllegalAddress);
  EXPECT_EQUAL(cudaFree(kept), cudaErrorIllegalAddress);
}

SCENARIO(give_up) { std::exit(1); }

int main(int count, char** arguments) { return run_scenarios({arguments + 1, arguments + count}); }
