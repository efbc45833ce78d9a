// python_host LIBPYTHON SOURCE: loads an interpreter late, and runs the source in two of its lives.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char** arguments) {
  void* python = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
  if (python == NULL) {
    fprintf(stderr, "cannot load Python: %s\n", dlerror());
    return 2;
  }
  void (*initialize)(void) = NULL;
  int (*run)(const char*) = NULL;
  int (*finalize)(void) = NULL;
  *(void**)&initialize = dlsym(python, "Py_Initialize");
  *(void**)&run = dlsym(python, "PyRun_SimpleString");
  *(void**)&finalize = dlsym(python, "Py_FinalizeEx");
  for (int life = 0; life < 2; ++life) {
    initialize();
    if (run(arguments[2]) != 0 || finalize() != 0) return 1;
  }
  return 0;
}
