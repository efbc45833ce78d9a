import json
from pathlib import Path

import jsonschema

MIB = 1 << 20
HERE = Path(__file__).parent
LAUNCHER_VARIABLES = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "OMPI_", "PMI_", "SLURM_")
VALIDATOR = jsonschema.Draft202012Validator(
    json.loads((HERE.parents[1] / "docs/report.schema.json").read_text())
)


def place_of(file, text):
    """As a report writes the first line that holds the text: "rank.c:19"."""
    lines = (HERE / file).read_text().splitlines()
    return f"{file}:{next(n for n, line in enumerate(lines, 1) if text in line)}"


LEAK = f"keep_batch ({place_of('rank.c', 'malloc(kMiB)')})"


def flowing(text):
    return " ".join(text.split())


def reports_in(folder, pattern="rank*.json"):
    """By file name, without its ending."""
    return {path.stem: json.loads(path.read_text()) for path in sorted(folder.glob(pattern))}


def fates(merged):
    return {rank["rank"]: rank["fate"] for rank in merged.report["ranks"]}
