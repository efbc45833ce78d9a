/* rank VARIABLE GUILTY leak|die|grow: one rank of a job. The one whose VARIABLE is GUILTY keeps
 * 64 MiB more than the others and then runs out of memory, is killed, or ends as they do. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

enum { kMiB = 1 << 20 };

static void* volatile kept;

__attribute__((noipa)) static void load_shard(void) { kept = malloc((size_t)8 * kMiB); }

__attribute__((noipa)) static void keep_batch(void) {
  kept = malloc(kMiB);
  if (kept == NULL) exit(1);
}

static void meet_the_others(void) {
#ifdef WITH_MPI
  MPI_Barrier(MPI_COMM_WORLD);
#endif
}

static void misbehave(const char* way) {
  for (int step = 0; step < 64; ++step) keep_batch();
  if (strcmp(way, "die") == 0) raise(SIGKILL);
  if (strcmp(way, "leak") != 0) return;
  const struct rlimit limit = {(rlim_t)1024 * kMiB, (rlim_t)1024 * kMiB};
  if (setrlimit(RLIMIT_AS, &limit) != 0) abort();
  for (;;) keep_batch();
}

int main(int count, char** arguments) {
  const char* rank = count == 4 ? getenv(arguments[1]) : NULL;
  if (rank == NULL) abort();
#ifdef WITH_MPI
  MPI_Init(NULL, NULL);
#endif
  load_shard();
  keep_batch();
  meet_the_others();
  if (strcmp(rank, arguments[2]) == 0) misbehave(arguments[3]);
  meet_the_others();
#ifdef WITH_MPI
  MPI_Finalize();
#endif
}
