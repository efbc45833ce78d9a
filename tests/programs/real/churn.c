// OpenMP's threads allocate, and are still alive at exit.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) size_t churn(size_t bytes) {
  char* volatile block = calloc(1, bytes + 1);
  memset(block, 'x', bytes);
  const size_t length = strlen(block);
  free(block);
  return length;
}

int main(void) {
  size_t total = 0;
#pragma omp parallel for reduction(+ : total) num_threads(4)
  for (size_t bytes = 0; bytes < 20000; ++bytes) total += churn(bytes);
  printf("%zu\n", total);
  return 3;
}
