/* Cannot be watched. With an argument, it kills itself. */
#include <signal.h>

int main(int count, char** arguments) {
  (void)arguments;
  if (count > 1) raise(SIGKILL);
  return 7;
}
