/* gated MIB [ENDING [STATUS]]: holds that much, leaks 100 blocks of 1000 bytes, and ends. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void* volatile block;

static __attribute__((noinline)) void hold(size_t bytes) {
  block = malloc(bytes); /* line: hold */
  memset(block, 1, bytes);
  free(block);
}

static __attribute__((noinline)) void leak(void) {
  for (int count = 0; count < 100; ++count) block = malloc(1000); /* line: leak */
}

static void say_goodbye(void) { fputs("goodbye\n", stdout); }

int main(int count, char** arguments) {
  char* rest;
  const char* ending = count > 2 ? arguments[2] : "return";
  const int status = count > 3 ? (int)strtol(arguments[3], &rest, 10) : 0;
  atexit(say_goodbye);
  fputs("hello\n", stdout);
  leak();
  hold(strtoul(arguments[1], &rest, 10) << 20);

  if (strncmp(ending, "wait", 4) == 0) {
    fflush(stdout);
    (void)getchar();
  }
  if (strcmp(ending, "wait_and_exec") == 0) execl(arguments[0], arguments[0], "0", NULL);
  if (strcmp(ending, "exit") == 0) exit(status);
  if (strcmp(ending, "_exit") == 0) _exit(status);
  if (strcmp(ending, "quick_exit") == 0) quick_exit(status);
  if (strcmp(ending, "system_call") == 0) syscall(SYS_exit_group, status);
  if (strcmp(ending, "signal") == 0) raise(status);
  return status;
}
