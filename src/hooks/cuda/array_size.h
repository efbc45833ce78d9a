// The bytes of a CUDA array's elements. The driver adds padding that it does not report.
#pragma once

#include <cstdint>

#include "hooks/cuda/nvidia.h"

namespace memwatch::hooks::cuda {

// 0 for an array that has no memory of its own, or no description.
std::uint64_t array_bytes(const CUDA_ARRAY_DESCRIPTOR* array);
std::uint64_t array_bytes(const CUDA_ARRAY3D_DESCRIPTOR* array, unsigned levels = 1);
std::uint64_t array_bytes(const cudaChannelFormatDesc* format, std::size_t width,
                          std::size_t height, unsigned flags);
std::uint64_t array_bytes(const cudaChannelFormatDesc* format, cudaExtent extent, unsigned flags);
std::uint64_t array_bytes(const cudaChannelFormatDesc* format, cudaExtent extent, unsigned levels,
                          unsigned flags);

}  // namespace memwatch::hooks::cuda
