/* Uses the public header, and is not linked with the library. */
#include <inttypes.h>
#include <memwatch/memwatch.h>
#include <stdio.h>
#include <stdlib.h>

static void* volatile block;

int main(void) {
  struct memwatch_totals before;
  struct memwatch_totals after;
  struct memwatch_totals other;
  int watched = memwatch_get_totals("heap", &before);
  int unknown;
  int reported;
  block = malloc(5000000);
  free(block);
  block = malloc(1234);
  watched += memwatch_get_totals("heap", &after);
  unknown = memwatch_get_totals("no such space", &other);

  fputs("before the report\n", stderr);
  reported = memwatch_report();
  fputs("after the report\n", stderr);
  printf("{\"watched\": %d, \"unknown\": %d, \"reported\": %d, \"dlerror\": %d, \"live\": %" PRIu64
         ", \"peak\": %" PRIu64 ", \"allocated\": %" PRIu64 ", \"freed\": %" PRIu64
         ", \"allocations\": %" PRIu64 ", \"frees\": %" PRIu64 "}\n",
         watched, unknown, reported, dlerror() != NULL, after.live_bytes - before.live_bytes,
         after.peak_bytes - before.live_bytes, after.allocated_bytes - before.allocated_bytes,
         after.freed_bytes - before.freed_bytes, after.allocations - before.allocations,
         after.frees - before.frees);
  return 0;
}
