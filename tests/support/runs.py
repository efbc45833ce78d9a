"""Runs a command to its end."""

import json
import os
import resource
import subprocess
from dataclasses import dataclass

from support import checks

# `meson test` sets MALLOC_PERTURB_, which fills every block, and LD_LIBRARY_PATH, which leads to
# the mock driver. The tests themselves may be running in a cluster job.
UNWANTED = (
    *("MEMWATCH_", "PYTORCH_", "LD_PRELOAD", "LD_LIBRARY_PATH", "MALLOC_PERTURB_"),
    *("RANK", "LOCAL_RANK", "WORLD_SIZE", "OMPI_", "PMI_", "SLURM_"),
)
CLEAN_ENV = {name: value for name, value in os.environ.items() if not name.startswith(UNWANTED)}


@dataclass
class Run:
    status: int
    out: str
    err: str
    report: dict | None = None

    @property
    def root(self):
        """The root process, in its last program."""
        processes = self.report["processes"]
        return [p for p in processes if p["pid"] == processes[0]["pid"]][-1]

    def load_report(self, path):
        if path.exists():
            assert checks.note_file(path), f"{path} does not start as a report does"
            self.report = json.loads(path.read_text())
        return self


def environment(env=None, **options):
    """The clean one, with MEMWATCH_ options such as TOP=3, and other variables."""
    variables = {f"MEMWATCH_{name}": value for name, value in options.items()} | (env or {})
    return CLEAN_ENV | {name: str(value) for name, value in variables.items()}


def run_in(folder, *command, env, limits=None, timeout=120, **keywords):
    """Notes every report that the command prints or leaves in the folder."""

    def set_limits():
        for which, value in {resource.RLIMIT_CORE: 0, **(limits or {})}.items():
            resource.setrlimit(which, (value, value))

    done = subprocess.run(
        [str(word) for word in command],
        env=env,
        cwd=folder,
        preexec_fn=set_limits,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
        **keywords,
    )
    checks.note_output(done.stdout.encode())
    checks.note_folder(folder)
    return Run(done.returncode, done.stdout, done.stderr)


def output_of(*command, **keywords):
    """Of a tool that must succeed."""
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **keywords).stdout
