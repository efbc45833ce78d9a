#define CATCH_CONFIG_RUNNER
#include "catch.h"

// NOLINTNEXTLINE(bugprone-exception-escape): Catch2 reports its own errors.
int main(int count, char** arguments) { return Catch::Session().run(count, arguments); }
