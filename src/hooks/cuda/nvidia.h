// NVIDIA's headers, with the types of the older entry points that drivers still hand out.
#pragma once

#define __CUDA_API_VERSION_INTERNAL  // NOLINT(bugprone-reserved-identifier)
#include <cuda.h>
#include <cudaTypedefs.h>
#undef __CUDA_API_VERSION_INTERNAL

#include <cuda_runtime_api.h>
