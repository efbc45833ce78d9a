#include "naming/pass_through.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "base/units.h"
#include "model/text.h"
#include "naming/pass_through.h"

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
              "c10::alloc_cpu", "c10::Dispatcher::", "c10::impl::", "c10::KernelFunction::",
              "c10::BoxedKernel", "at::_ops::", "at::detail::", "pybind11::",
              "c10::DefaultCPUAllocator::", "c10::StorageImpl::", "c10::make_intrusive",
              "c10::intrusive_ptr::", "c10::SmallVector",
              "c10::cuda::CUDACachingAllocator::", "c10::reportMemoryUsageToProfiler",
              "at::cuda::CUDACachingHostAllocator", "at::CachingHostAllocator",
              // A static CUDA runtime
              "libcudart_static_", "__cudart", "cudart::",
              // LLVM, Eigen, SQLite, Perl, GCC, GLib
              "llvm::allocate_buffer", "llvm::safe_", "llvm::SmallVector", "llvm::BumpPtrAllocator",
              "llvm::DenseMap", "Eigen::internal::", "sqlite3MemMalloc", "sqlite3MemRealloc",
              "sqlite3Malloc", "sqlite3Realloc", "sqlite3_malloc", "sqlite3_realloc",
              "sqlite3DbMalloc", "sqlite3DbRealloc", "dbMallocRawFinish", "Perl_safesys",
              "Perl_more_", "Perl_sv_grow", "Perl_av_extend", "llvm::FoldingSetBase",
              "ggc_internal_", "_obstack_", "g_malloc", "g_realloc"});
}

// Code with source lines is likely the reader's own, so only other code is judged by its name.
bool is_named_like_a_wrapper(const Frame& frame) {
  if (frame.line != 0) return false;
  std::string name = frame.function;
  const bool is_cuda_call = name.starts_with("cuda") && name[4] != lower_case(name[4]);
  std::ranges::transform(name, name.begin(), lower_case);
  return is_cuda_call || contains_any(name, {"malloc", "calloc", "realloc", "memalign", "strdup"});
}

bool is_pass_through(const Frame& frame) {
  if (frame.is_python()) return false;
  return frame.interpreter || is_runtime_module(frame.module) || is_known_wrapper(frame.function) ||
         contains_any(frame.path, {"/include/c++/", "/include/ATen/", "/include/c10/",
                                   "/include/torch/", "/include/pybind11/", "/cuda_runtime.h"}) ||
         is_named_like_a_wrapper(frame);
}

}  // namespace

bool is_runtime_module(std::string_view module) {
  return starts_with_any(
      module, {"libc.so", "libc-2.", "ld-linux", "ld-2.", "libpthread", "libdl.so", "libdl-2.",
               "libstdc++", "libc++", "libgcc_s", "libjemalloc", "libtcmalloc", "libmimalloc",
               "libcudart", "libcuda.so", "libc10_cuda"});
}

void classify(Frame& frame) {
  frame.passes_through = is_pass_through(frame);
  frame.operation = operation_of(frame.function);
  if (frame.is_python()) frame.origin = ledger::origin_of(frame.path);
}

bool is_python_runtime(std::string_view path) {
  const std::string_view name = base_name(path);
  return name == "python" || starts_with_any(name, {"libpython3", "python3", "libffi"}) ||
         contains_any(path, {"/lib-dynload/"});
}

bool is_interpreter_code(const Frame& frame) {
  if (frame.line == 0) return frame.function != "main";
  return contains_any(frame.path, {"/Python/", "/Objects/", "/Modules/", "/Parser/", "/Include/"});
}

}  // namespace memwatch::report
