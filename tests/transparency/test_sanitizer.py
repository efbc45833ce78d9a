"""memwatch steps aside for gcc's AddressSanitizer, whichever of its hooks the program defines."""

import pytest

from support.runs import output_of

pytestmark = pytest.mark.host_system

MAIN = """
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void first(void) { puts("constructor"), fflush(stdout); }
int main(int count, char** words) {
  char* volatile block = malloc(8);
  block[count > 1 ? 8 : 0] = 0;
  free(block);
  return puts(words[0]) < 0;
}
"""
HOOKS = "".join(
    f'const char* __{tool}_default_options(void) {{ return "exitcode=7"; }}\n'
    for tool in ("asan", "lsan", "ubsan")
)


@pytest.fixture(scope="module", params=["", HOOKS], ids=["plain", "own_options"])
def sanitized(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("asan") / "sanitized"
    output_of("gcc", "-fsanitize=address", "-xc", "-o", path, "-", input=MAIN + request.param)
    return path


def test_it_starts_once(watch, launcher, sanitized):
    run = watch(*launcher, sanitized)
    assert (run.status, run.out) == (0, f"constructor\n{sanitized}\n"), run.err
    assert "not watch" in run.err


def test_it_still_finds_errors_and_is_listed(watch, unwatched, sanitized):
    run = watch("sh", "-c", f"{sanitized} overflow; exit $?")
    assert run.status == unwatched(sanitized, "overflow").status != 0
    assert "heap-buffer-overflow" in run.err
    assert run.report["unwatched_programs"] == {"sanitized": 1}
