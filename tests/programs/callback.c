// A plugin that puts a frame of its own on the stack, and that trades blocks with its host.
#include <stdlib.h>

void* call_back(void* (*function)(void)) {
  void* volatile result = function();
  return result;
}

void* trade(void* block) {
  free(block);
  return malloc(100);
}
