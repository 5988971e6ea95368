"""Has roccv 0.1.0, named by $ROCCV, write whichever folders of stored_by_0_1_0 are not there yet.

Each holds a job's inputs beside what it stored. They are never written again: later releases must
go on reading them as they are.
"""

import os
import shutil
from pathlib import Path

import numpy as np
from annotated import classes, coco_of, save_mask, write_coco
from conftest import run_roccv
from icc_profiles import ADOBE_RGB
from image_files import noise, save
from PIL import Image
from tiff_files import page, write_tiff

FOLDER = Path(__file__).resolve().parent / "stored_by_0_1_0"
PIPELINE = "rrc=8|flip=h,p=0.5|pad=1"
SIZES = {"cat/a.png": (12, 10), "dog/b.jpg": (16, 16)}
LABELLED = "--masks masks --masks-out out-masks --boxes in.json --boxes-out out.json"
JOBS = {
    "folder": f"in -o out {LABELLED} --seed 3",
    "tars": "in -o out/%d.tar --shard-size 1 --labels cls",
    "stack": "in -o out.npy --labels labels.npy --repeat 2",
    "safetensors": "in -o out.safetensors",
}
BENCH = "bench --stages flip,gauss --size 16 --device cpu --cpu portable --threads 1 --steps 4"


def record_jobs():
    for seed, (name, (width, height)) in enumerate(SIZES.items()):
        save(Path("in", name), noise(height, width, 3, seed=seed))
        save_mask(Path("masks", name).with_suffix(".png"), classes(width, height, seed))
    write_coco(coco_of(SIZES, boxes_each=2))
    for name, words in JOBS.items():
        run_roccv(PIPELINE, *job_words(name, words), "--manifest", f"{name}.jsonl")
    run_roccv(*BENCH.split(), "--json", "baseline.json")


def job_words(name, words):
    return [f"{name}/{w}" if w.startswith(("out", "labels.")) else w for w in words.split()]


def record_label_faults():
    """One input for each fault, and `sound.png`, which none touches."""
    names = ["sound.png", "turned.png", "grey.png", "uploaded.png"]
    exif = Image.Exif()
    exif[0x0112] = 3
    for name in names:
        save(Path("in", name), noise(6, 8, 3), **({"exif": exif} if name == "turned.png" else {}))
        save_mask(Path("masks", name), classes(8, 6))
    save(Path("masks/grey.png"), np.dstack([classes(8, 6)] * 3))
    sizes = {name.replace("up", "/srv/up"): (8, 6) for name in names}
    write_coco(coco_of(sizes, boxes_each=1))
    options = ["--masks=masks", "--boxes=in.json", "--manifest=m.jsonl"]
    run_roccv("flip", "in", *options, status=1)


def record_draw_faults():
    """The same file twice, and a range for an x and a y."""
    save(Path("in/a.png"), noise(12, 10, 3))
    run_roccv("rrc=8", "in", "in", "--manifest=repeated.jsonl")
    run_roccv("rotate=0,shift=-4..4", "in", "--manifest=shifted.jsonl")


def record_scaled_classes():
    """Each file is its own mask. The numbers of `sound.pgm` were never scaled."""
    numbers = classes(8, 6, count=2)
    Path("in").mkdir()
    Image.fromarray(numbers > 0).save("in/bits.tif")
    np.save("in/truths.npy", numbers > 0)
    Path("in/few.pgm").write_bytes(b"P5 8 6 3\n" + numbers.tobytes())
    Path("in/sound.pgm").write_bytes(b"P5 8 6 255\n" + numbers.tobytes())
    run_roccv("flip", "in", "--color=index", "--masks=in/{name}", "--manifest=m.jsonl")


def record_pixel_faults():
    """One input for each fault, and `sound.png`, which none touches."""
    save(Path("in/sound.png"), noise(6, 8, 3))
    save(Path("in/adobe.png"), noise(6, 8, 3), icc_profile=ADOBE_RGB)
    save(Path("in/xmp.jpg"), noise(6, 8, 3), xmp=b'tiff:Orientation="6"')
    save(Path("in/alpha.png"), noise(6, 8, 4))
    write_tiff(Path("in/bands.tiff"), page(noise(6, 8, 3)))
    file = save(Path("in/damaged.jpg"), noise(6, 8, 3)).read_bytes()
    Path("in/damaged.jpg").write_bytes(file[:-2] + file[-60:])
    run_roccv("pad=1,value=9", "in", "-o", "out", "--format=tga", "--manifest=m.jsonl")
    shutil.rmtree("out")


RECORDINGS = {
    "pixel-faults": record_pixel_faults,
    "scaled-classes": record_scaled_classes,
    "draw-faults": record_draw_faults,
    "jobs": record_jobs,
    "label-faults": record_label_faults,
}

if __name__ == "__main__":
    for folder, record in RECORDINGS.items():
        if not (FOLDER / folder).exists():
            (FOLDER / folder).mkdir(parents=True)
            os.chdir(FOLDER / folder)
            record()
