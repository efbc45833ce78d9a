/* A host with no C++ runtime of its own. Loads, uses and unloads each plugin in turn. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>

int main(int count, char** paths) {
  for (int index = 1; index < count; ++index) {
    void* plugin = dlopen(paths[index], RTLD_NOW | RTLD_LOCAL);
    if (!plugin) return 2;
    int (*allocate)(size_t) = (int (*)(size_t))dlsym(plugin, "plugin_allocate");
    /* Often enough for the stack to be memoised. */
    for (int round = 0; round < 1000; ++round) {
      if (!allocate(100)) return 3;
    }
    if (allocate((size_t)1 << 60)) return 4;
    printf("%p\n", (void*)allocate);
    if (dlclose(plugin) != 0) return 5;
  }
  return 0;
}
