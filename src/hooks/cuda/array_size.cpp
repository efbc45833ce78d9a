#include "hooks/cuda/array_size.h"

#include <algorithm>

#include "ledger/event_record.h"

namespace memwatch::hooks::cuda {
namespace {

static_assert(cudaArrayLayered == CUDA_ARRAY3D_LAYERED &&
              cudaArrayCubemap == CUDA_ARRAY3D_CUBEMAP && cudaArraySparse == CUDA_ARRAY3D_SPARSE &&
              cudaArrayDeferredMapping == CUDA_ARRAY3D_DEFERRED_MAPPING);

std::uint64_t element_bits(CUarray_format format, std::uint64_t channels) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
    case CU_AD_FORMAT_UNORM_INT16X1 ... CU_AD_FORMAT_UNORM_INT16X4:
    case CU_AD_FORMAT_SNORM_INT16X1 ... CU_AD_FORMAT_SNORM_INT16X4: return 16 * channels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT: return 32 * channels;
    case CU_AD_FORMAT_BC1_UNORM ... CU_AD_FORMAT_BC1_UNORM_SRGB:
    case CU_AD_FORMAT_BC4_UNORM ... CU_AD_FORMAT_BC4_SNORM: return 4;
    case CU_AD_FORMAT_BC2_UNORM ... CU_AD_FORMAT_BC3_UNORM_SRGB:
    case CU_AD_FORMAT_BC5_UNORM ... CU_AD_FORMAT_BC7_UNORM_SRGB: return 8;
    case CU_AD_FORMAT_NV12: return 12;
    default: return 8 * channels;  // An estimate for the other video formats.
  }
}

std::uint64_t element_bits(const cudaChannelFormatDesc& format) {
  switch (format.f) {
    case cudaChannelFormatKindUnsignedBlockCompressed1 ... cudaChannelFormatKindUnsignedBlockCompressed1SRGB:
    case cudaChannelFormatKindUnsignedBlockCompressed4 ... cudaChannelFormatKindSignedBlockCompressed4:
      return 4;
    case cudaChannelFormatKindUnsignedBlockCompressed2 ... cudaChannelFormatKindUnsignedBlockCompressed3SRGB:
    case cudaChannelFormatKindUnsignedBlockCompressed5 ... cudaChannelFormatKindUnsignedBlockCompressed7SRGB:
      return 8;
    case cudaChannelFormatKindNV12: return 12;
    default: return std::int64_t{format.x} + format.y + format.z + format.w;
  }
}

std::uint64_t total_bytes(std::uint64_t bits, cudaExtent extent, unsigned levels, unsigned flags) {
  if ((flags & (cudaArraySparse | cudaArrayDeferredMapping)) != 0) return 0;
  // Layers and faces do not shrink from level to level.
  const bool has_layers = (flags & (cudaArrayLayered | cudaArrayCubemap)) != 0;
  const std::size_t longest =
      std::max({extent.width, extent.height, has_layers ? 0 : extent.depth});
  std::uint64_t total = 0;
  // The driver clamps the number of levels in the same way.
  for (unsigned level = 0; level < std::clamp(levels, 1U, 64U) && longest >> level != 0; ++level) {
    std::uint64_t level_bits = bits;
    for (const std::size_t side : {extent.width >> level, extent.height >> level,
                                   extent.depth >> (has_layers ? 0 : level)}) {
      const ledger::Request product{level_bits, std::max<std::size_t>(side, 1)};
      if (product.overflows()) return UINT64_MAX;
      level_bits = product.bytes();
    }
    total += level_bits / 8;
  }
  return total;
}

}  // namespace

std::uint64_t array_bytes(const CUDA_ARRAY_DESCRIPTOR* array) {
  if (array == nullptr) return 0;
  return total_bytes(element_bits(array->Format, array->NumChannels),
                     {array->Width, array->Height, 0}, 1, 0);
}

std::uint64_t array_bytes(const CUDA_ARRAY3D_DESCRIPTOR* array, unsigned levels) {
  if (array == nullptr) return 0;
  return total_bytes(element_bits(array->Format, array->NumChannels),
                     {array->Width, array->Height, array->Depth}, levels, array->Flags);
}

std::uint64_t array_bytes(const cudaChannelFormatDesc* format, std::size_t width,
                          std::size_t height, unsigned flags) {
  return array_bytes(format, {width, height, 0}, 1, flags);
}

std::uint64_t array_bytes(const cudaChannelFormatDesc* format, cudaExtent extent, unsigned flags) {
  return array_bytes(format, extent, 1, flags);
}

std::uint64_t array_bytes(const cudaChannelFormatDesc* format, cudaExtent extent, unsigned levels,
                          unsigned flags) {
  return format == nullptr ? 0 : total_bytes(element_bits(*format), extent, levels, flags);
}

}  // namespace memwatch::hooks::cuda
