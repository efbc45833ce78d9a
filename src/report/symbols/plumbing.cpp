#include "report/symbols/plumbing.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "base/units.h"

namespace memwatch::report {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

bool contains_any(std::string_view text, Words parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

bool is_known_wrapper(std::string_view function) {
  const Words whole = {"_start",   "xmalloc",       "xcalloc",    "xrealloc", "xstrdup",
                       "xstrndup", "xmallocz",      "do_xmalloc", "xmemdup",  "xmemdupz",
                       "xnmalloc", "xreallocarray", "cudaMalloc"};
  return std::ranges::find(whole, function) != whole.end() ||
         starts_with_any(
             function,
             {"std::", "__gnu_cxx::", "__cxa_", "operator new",
              "alloc::alloc::", "alloc::raw_vec::", "alloc::vec::", "__rust_", "__rdl_",
              // Python and NumPy
              "PyMem_", "_PyMem_", "PyObject_Malloc", "PyObject_Calloc", "PyObject_Realloc",
              "_PyObject_Malloc", "_PyObject_Calloc", "_PyObject_Realloc", "PyDataMem_",
              "_npy_alloc_cache", "default_malloc", "default_calloc",
              // PyTorch
              "c10::alloc_cpu",
              "c10::DefaultCPUAllocator::", "c10::StorageImpl::", "c10::make_intrusive",
              "c10::intrusive_ptr::", "c10::SmallVector", "c10::cuda::CUDACachingAllocator::",
              // LLVM, Eigen, SQLite, Perl, GLib
              "llvm::allocate_buffer", "llvm::safe_", "llvm::SmallVector", "llvm::BumpPtrAllocator",
              "llvm::DenseMap", "Eigen::internal::", "sqlite3MemMalloc", "sqlite3MemRealloc",
              "sqlite3Malloc", "sqlite3Realloc", "sqlite3_malloc", "sqlite3_realloc",
              "sqlite3DbMalloc", "sqlite3DbRealloc", "dbMallocRawFinish", "Perl_safesys",
              "g_malloc", "g_realloc"});
}

// Code with source lines is likely the reader's own, so only other code is judged by its name.
bool is_named_like_a_wrapper(const Frame& frame) {
  if (frame.line != 0) return false;
  std::string name = frame.function;
  std::ranges::transform(name, name.begin(), lower_case);
  return contains_any(name, {"malloc", "calloc", "realloc", "memalign", "strdup"});
}

}  // namespace

bool is_runtime_module(std::string_view module) {
  return starts_with_any(
      module, {"libc.so", "libc-2.", "ld-linux", "ld-2.", "libpthread", "libdl.so", "libdl-2.",
               "libstdc++", "libc++", "libgcc_s", "libjemalloc", "libtcmalloc", "libmimalloc",
               "libcudart", "libcuda.so"});
}

bool is_plumbing(const Frame& frame) {
  return is_runtime_module(frame.module) || is_known_wrapper(frame.function) ||
         contains_any(frame.path, {"/include/c++/"}) || is_named_like_a_wrapper(frame);
}

}  // namespace memwatch::report
