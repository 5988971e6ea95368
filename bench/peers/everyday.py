"""The shell's everyday jobs, beside libvips, ImageMagick and a script. Their results differ in
details such as the filter, so the files are counted and not compared."""

import json
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from .commands import ONE_THREAD, Entry, Track, Words, best_time, make_mosaic, written
from .libraries import Image, Lazy
from .timing import MALLOC_SETTINGS, USERS_ENVIRONMENT, Row

ImageDraw, ImageEnhance = Lazy("PIL.ImageDraw"), Lazy("PIL.ImageEnhance")

PHONE_PHOTOS, PAGES = 4, 4
# Runs the second word's script on each file after it, with the first as the output's folder.
FOR_EACH = "sh", "-c", 'out=$0 script=$1; shift; for f; do s=${f##*/}; eval "$script" || exit; done'
SCRAPE = "require=min=128,aspect=0.5..2,sharpness=50|bucket=512,multiple=64"


def race(track: Track, ours: Words, pattern: str, theirs: list[Words], count: int) -> Row:
    folder = track.scratch / "everyday"
    command = [track.roccv, *ours, "-o", f"{folder}/{pattern}", "--device=cpu", "--quiet"]
    our_time, our_files = best_time([command], USERS_ENVIRONMENT, folder), len(written(folder))
    their_time = best_time(theirs, USERS_ENVIRONMENT | MALLOC_SETTINGS | ONE_THREAD, folder)
    return {
        "roccv_images_per_s": count / our_time["seconds"],
        "images_per_s": count / their_time["seconds"],
        "ratio": their_time["seconds"] / our_time["seconds"],
        "files": [our_files, len(written(folder))],
        "output_mb": [our_time["output_mb"], their_time["output_mb"]],
    }


def race_files(track: Track, files: list[Path], ours: Words, pattern: str, script: str) -> Row:
    """The peer has a single-threaded process on each core."""
    start: Words = [*FOR_EACH, track.scratch / "everyday", script]
    theirs = [[*start, *files[i :: track.cores]] for i in range(track.cores)]
    return race(track, [*ours, *files], pattern, theirs, len(files))


def make_scrape(folder: Path, photos: list[Path]) -> None:
    """Each photo, and a copy at half its size, 15% brighter or darker, and at quality 60."""
    folder.mkdir()
    for number, photo in enumerate(photos):
        (folder / f"{number}.jpg").symlink_to(photo.resolve())
        with Image.open(photo) as image:
            half = image.convert("RGB").resize((image.width // 2, image.height // 2))
        changed = ImageEnhance.Brightness(half).enhance(1.15 if number % 2 else 0.85)
        changed.save(folder / f"{number}.copy.jpg", quality=60)


def race_scrape(track: Track, photos: list[Path]) -> Row:
    folder = track.scratch / "scrape"
    make_scrape(folder, photos)
    probe = [track.roccv, "crop=1", folder, "--dedupe=near", "--no-orient", "--manifest=-", "-q"]
    lines = map(json.loads, subprocess.check_output(list(map(str, probe))).splitlines()[1:])
    right = [
        line["duplicate_of"].split(".")[0] == line["input"].split(".")[0]
        for line in lines
        if "duplicate_of" in line
    ]
    script = Path(__file__).with_name("scrape_by_hand.py")
    ours: Words = [SCRAPE, folder, "--dedupe=near", "--split=train=90,val=10"]
    theirs: Words = [sys.executable, "-P", script, folder, track.scratch / "everyday"]
    figures = race(track, ours, "{split}/{width}x{height}/", [theirs], 2 * len(photos))
    return figures | {
        "copies": len(photos),
        "found": sum(right),
        "wrongly_joined": right.count(False),
    }


def make_page(path: Path, chance: random.Random) -> Path:
    """A4 at 300 dots an inch."""
    page = Image.new("L", (2480, 3508), 235)
    lines = ("".join(chance.choices("abcdefghklmnop    ", k=85)) for _ in range(50))
    ImageDraw.Draw(page).text((250, 300), "\n".join(lines), 30, font_size=44, spacing=14)
    page.rotate(chance.uniform(-5, 5), Image.BICUBIC, fillcolor=235).save(path)
    return path


def races(track: Track, photos: list[Path]) -> Iterator[Entry]:
    def entry(what: str, who: str, function: Callable[..., Row], *arguments: object) -> Entry:
        return {"part": "everyday", "what": what, "who": who}, partial(function, track, *arguments)

    chance, logo = random.Random(0), track.scratch / "logo.png"
    phone = [track.scratch / f"phone{number}.jpg" for number in range(PHONE_PHOTOS)]
    for path in phone:
        make_mosaic(photos, (4000, 3000), chance).save(path, quality=90)
    Image.new("RGBA", (600, 200), (255, 255, 255, 200)).save(logo)
    pages = [make_page(track.scratch / f"page{number}.png", chance) for number in range(PAGES)]

    yield entry(
        "12 megapixels to AVIF in two sizes",
        "libvips",
        race_files,
        phone,
        ["views=(resize=1600x),(resize=400x),names=large:small", "--profile=srgb"],
        "{stem}-{view}.avif",
        'for w in 1600 400; do vipsthumbnail "$f" -s ${w}x '
        '-o "$out/$s-$w.avif[Q=60,effort=3]"; done',
    )
    yield entry(
        "12 megapixels, halved and watermarked",
        "imagemagick",
        race_files,
        phone,
        [
            f"resize=50%|composite={logo},align=bottomright,x=16,y=16,width=15%,opacity=0.4",
            "--keep=exif",
        ],
        "",
        f'convert "$f" -filter Triangle -resize 50% \\( {logo} -resize 300x -channel A -evaluate '
        'multiply 0.4 \\) -gravity southeast -geometry +16+16 -composite -quality 90 "$out/$s"',
    )
    yield entry("A scrape to a training set", "imagehash", race_scrape, photos)
    yield entry(
        "12 megapixels to tiles",
        "libvips",
        race_files,
        phone,
        ["tile=512,overlap=64"],
        "",
        'vips dzsave "$f" "$out/$s" --depth one --tile-size 448 --overlap 32 '
        '--suffix ".jpg[Q=90,subsample-mode=on]"',
    )
    yield entry(
        "Scans, straightened and cleaned",
        "imagemagick",
        race_files,
        pages,
        ["deskew|trim|@document|despeckle=20"],
        "",
        'convert "$f" -background "gray(235)" -deskew 40% -fuzz 10% -trim +repage -lat 31x31-4% '
        '-median 3 "$out/$s"',
    )
