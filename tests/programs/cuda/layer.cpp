// Both lookups succeed only if dlsym sees this library, which is loaded locally, as its caller.
#include <dlfcn.h>

namespace {
int call_found(void* function) {
  return function == nullptr ? 0 : reinterpret_cast<int (*)()>(function)();
}
}  // namespace

extern "C" {
int layer() { return LAYER; }
#if LAYER == 2
int depended_on() { return 0; }
#else
int depended_on();
int keep_the_dependency() { return depended_on(); }
#endif
int next_layer() { return call_found(dlsym(RTLD_NEXT, "layer")); }
int default_layer() { return call_found(dlsym(RTLD_DEFAULT, "layer")); }
}
