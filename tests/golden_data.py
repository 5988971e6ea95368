"""The project's golden data. Run as a program, it records what is missing and changes nothing.

Each preset has a manifest. Each example of a stage has one line, a digest of its manifest.
"""

import hashlib
import json
import sys
from pathlib import Path

from conftest import run_roccv

FOLDER = Path(__file__).parent / "golden"
DIGESTS = FOLDER / "stages.txt"
PRESETS = sorted(path.stem for path in (FOLDER.parent.parent / "pipelines").glob("*.pipe"))
PRESET_INPUTS = "synth:photo,size=301x203:90x120"
STAGE_INPUTS = [
    "synth:noise,size=1x1:67x45,channels=1:3:4,dtype=u8:f32",
    "synth:photo,size=48x70,dtype=u8:i8:u16:f16",
    "synth:photo,size=259x251",
]


def examples():
    stages = json.loads(run_roccv("ops", "--json").stdout)
    return [example for stage in stages for example in stage["examples"]]


def digest(example, *options):
    """Covers each result's shape, type and hashes, and which inputs the stage refuses."""
    done = run_roccv(example, *STAGE_INPUTS, "--repeat=2", "--manifest=-", *options, status=None)
    results = [json.loads(line) for line in done.stdout.splitlines()[1:]]
    assert done.returncode in (0, 1), done.stderr
    assert any("hash" in result for result in results), f"{example} takes no input\n{done.stderr}"
    facts = [[result.get(key) for key in ("shape", "dtype", "hash")] for result in results]
    facts += [result["measures_hash"] for result in results if "measures_hash" in result]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def recorded_digests():
    lines = (line.split(maxsplit=1) for line in DIGESTS.read_text().splitlines())
    return {example: value for value, example in lines}


def manifest_of(preset):
    return FOLDER / f"{preset}.jsonl"


def record_missing():
    """Returns what no longer matches its record."""
    reference = ["--device=cpu", "--cpu=scalar", "--no-fuse"]
    recorded = recorded_digests()
    fresh = {example: digest(example, *reference) for example in [*recorded, *examples()]}
    merged = sorted((fresh | recorded).items())
    DIGESTS.write_text("".join(f"{value} {example}\n" for example, value in merged))
    changed = [example for example in recorded if fresh[example] != recorded[example]]

    for preset in PRESETS:
        path = manifest_of(preset)
        if not path.exists():
            run_roccv(f"@{preset}", PRESET_INPUTS, "--manifest", path, *reference)
        elif run_roccv("verify", path, *reference, status=None).returncode != 0:
            changed.append(f"@{preset}")
    return changed


if __name__ == "__main__":
    if changed := record_missing():
        sys.exit("\n  ".join(["These changed. If that is meant, delete their records:", *changed]))
