"""What must hold of any pipeline and any tensor, on cases drawn from fixed seeds.

ROCCV_TEST_SEEDS sets how many there are."""

import io
import json
import os
import random
import tarfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import xxhash
from image_files import assert_same, read_manifest

pytestmark = pytest.mark.usefixtures("in_tmp_path")

SEEDS = range(int(os.environ.get("ROCCV_TEST_SEEDS", "16")))


@pytest.fixture(scope="module")
def examples(roccv):
    stages = json.loads(roccv("ops", "--json").stdout)
    return [example for stage in stages for example in stage["examples"]]


def run(roccv, pipeline, inputs, *options):
    """The manifest's header and lines; or None if the pipeline is refused."""
    done = roccv(pipeline, inputs, "--manifest", "m.jsonl", *options, status=None)
    assert done.returncode in (0, 1, 2), done.stderr
    return None if done.returncode == 2 else read_manifest(Path("m.jsonl"))


def some_job(roccv, chance, examples):
    """A pipeline and inputs, of which at least one gives a result."""
    for _ in range(200):
        pipeline = "|".join(chance.choices(examples, k=chance.randint(2, 5)))
        sizes = ":".join(f"{chance.randint(1, side)}x{chance.randint(1, side)}" for side in (9, 70))
        dtype = chance.choice(["u8", "u8", "i8", "f16", "f32"])
        inputs = f"synth:photo,size={sizes},channels={chance.choice('1334')},dtype={dtype}"
        made = run(roccv, pipeline, inputs, "--device=cpu", "--repeat=2")
        if made and any("hash" in line for line in made[1]):
            return pipeline, inputs, *made
    pytest.fail("no job gave a result")


@pytest.mark.parametrize("seed", SEEDS)
def test_any_pipeline_gives_the_references_bytes(roccv, device, examples, seed):
    chance = random.Random(seed)
    pipeline, inputs, _, _ = some_job(roccv, chance, examples)
    expected = run(
        roccv, pipeline, inputs, "--repeat=3", "--cpu=scalar", "--no-fuse", "--threads=1"
    )
    speed = [f"--threads={chance.randint(1, 5)}", f"--batch={chance.randint(1, 7)}"]
    assert run(roccv, pipeline, inputs, "--repeat=3", "--device", device, *speed) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_any_pipeline_is_printed_and_replayed_faithfully(roccv, examples, seed):
    # Only `synth:` has boxes of its own, and the replay is of a file.
    of_pixels = [example for example in examples if not example.startswith(("boxes", "nms"))]
    _, inputs, header, lines = some_job(roccv, random.Random(-1 - seed), of_pixels)
    assert run(roccv, header["pipeline"], inputs, "--repeat=2") == (header, lines)
    index, line = [(i, line) for i, line in enumerate(lines) if "hash" in line][-1]
    roccv("copy", inputs, "-o", "in")
    _, replayed = run(roccv, line["replay"], f"in/{line['input']}.npy", "--seed", 1 + index)
    assert replayed[0]["hash"] == line["hash"], line["replay"]


def some_move(chance, height, width):
    """A stage that only moves pixels, and the same in NumPy."""
    w, h = chance.randint(1, width), chance.randint(1, height)
    x, y = chance.randint(0, width - w), chance.randint(0, height - h)
    return chance.choice(
        [
            ("flip=h", lambda a: a[:, :, ::-1]),
            ("flip=v", lambda a: a[:, ::-1]),
            (f"crop={w}x{h},x={x},y={y}", lambda a: a[:, y : y + h, x : x + w]),
            (f"pad={x % 4}", lambda a: np.pad(a, [(0, 0), *[(x % 4, x % 4)] * 2, (0, 0)])),
        ]
    )


def stored_rows(output, lines):
    if output.endswith(".npy"):
        return np.load(output)
    if output.endswith(".safetensors"):
        return safetensors.numpy.load_file(output)["images"]
    if not output.endswith(".tar"):
        return np.stack([np.load(line["output"]) for line in lines])
    rows = []
    for line in lines:
        with tarfile.open(line["output"]) as tar:
            rows.append(np.load(io.BytesIO(tar.extractfile(line["member"]).read())))
    return np.stack(rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_tensor_reaches_any_output(roccv, device, seed):
    chance = random.Random(seed)
    shape = [chance.randint(1, most) for most in (9, 150, 150)] + [chance.choice([1, 3, 4])]
    dtype = chance.choice(["u1", "u2", "f2", "f4"])
    batch = (np.random.default_rng(seed).random(shape) * 255).astype(dtype)
    planar_in, planar_out = chance.random() < 0.5, chance.random() < 0.5
    np.save("in.npy", np.ascontiguousarray(batch.transpose(0, 3, 1, 2)) if planar_in else batch)
    stages = []
    for _ in range(chance.randint(0, 3)):
        stage, move = some_move(chance, *batch.shape[1:3])
        stages.append(stage)
        batch = move(batch)
    stages.append("layout=chw" if planar_out else "layout=hwc")
    copies = chance.choice([1, 2, 9])
    expected = np.repeat(batch.transpose(0, 3, 1, 2) if planar_out else batch, copies, axis=0)

    Path("spoilt.npy").touch()
    inputs = chance.sample(["in.npy", "spoilt.npy"], 2)
    output, *options = ["x.npy", "x.safetensors", "out", "%d.tar --shard-size 4"][seed % 4].split()
    options += ["--input-layout", "chw" if planar_in else "hwc", "--repeat", copies]
    options += ["--threads", chance.randint(1, 6), "--batch", chance.randint(1, 7)]
    options += ["--device", device, "--manifest", "m.jsonl"]
    roccv("|".join(stages), *inputs, "-o", output, *options, status=1)
    lines = [line for line in read_manifest(Path("m.jsonl"))[1] if "error" not in line]
    assert_same(stored_rows(output, lines), expected)
    hashes = [xxhash.xxh3_128_hexdigest(row.tobytes()) for row in expected]
    assert [line["hash"] for line in lines] == hashes
