"""Components, contours, features, inpainting and drawing on one core, beside OpenCV, scikit-image
and imagehash. Each result is first compared with roccv's."""

import itertools
import json
import random
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .commands import Entry, Track, make_mosaic
from .libraries import Image, Lazy, cv2
from .timing import USERS_ENVIRONMENT, Row, agreement, rate

imagehash = Lazy("imagehash")
feature = Lazy("skimage.feature")
morphology = Lazy("skimage.morphology")

SIZE, FRAMES, ROUNDS = (1920, 1080), 8, 3
BEYOND_CACHES = 256 << 20  # bytes of frames, as many as `roccv bench` goes round
RED, SEE_THROUGH = (255, 0, 0), 128
ENDS, CENTER, RADIUS = ((100, 100), (1800, 950)), (900, 500), 400
CORNERS = np.array([(300, 200), (1500, 100), (1700, 900), (900, 600), (400, 1000)], "i4")


@dataclass(frozen=True)
class Frames:
    """Stacks of mosaics of real photos; of those, thresholded; and one image of scratches."""

    photos: Path
    masks: Path
    scratches: Path


def make_frames(track: Track, photos: list[Path]) -> Frames:
    frames = Frames(*(track.scratch / f"{name}.npy" for name in ("photos", "masks", "scratches")))
    chance = random.Random(0)
    np.save(frames.photos, np.stack([make_mosaic(photos, SIZE, chance) for _ in range(FRAMES)]))
    run(track, "gray|threshold=otsu", frames.photos, "-o", frames.masks)
    scratches = np.zeros(SIZE[::-1], "u1")
    for _ in range(12):
        cv2.line(scratches, *([chance.randrange(side) for side in SIZE] for _ in "ab"), 255, 4)
    np.save(frames.scratches, scratches)
    return frames


def run(track: Track, *words: object) -> str:
    line = [str(word) for word in (track.roccv, *words)]
    return subprocess.check_output(line, env=USERS_ENVIRONMENT, stderr=subprocess.PIPE, text=True)


def bench(track: Track, pipeline: str, stack: Path, seconds: float, *options: str) -> float:
    text = run(track, "bench", pipeline, stack, "--seconds", seconds, "--json=-", *options)
    return float(json.loads(text)["results"][0]["images_per_s"])


def listed(points: Any) -> str:
    return ":".join(map(str, np.ravel(points)))


@dataclass(frozen=True)
class Race:
    pipeline: str
    who: str
    theirs: Callable[[Any], Any]
    takes_masks: bool = False
    # What to compare: of their result; and of our pixels and measures.
    their_gist: Callable[[Any], Any] = np.asarray
    our_gist: Callable[[Any, Row], Any] = lambda pixels, _: pixels
    close: bool = False
    label: str = ""


def blended(draw: Callable[[Any], Any], points: Any) -> Callable[[Any], Any]:
    """OpenCV's drawing has no alpha, so the part around it is drawn twice and mixed."""
    x, y, width, height = cv2.boundingRect(np.array(points, "i4"))
    share, part = SEE_THROUGH / 255, np.s_[y : y + height, x : x + width]

    def call(image: Any) -> Any:
        drawn = draw(image.copy())
        cv2.addWeighted(drawn[part], share, image[part], 1 - share, 0, drawn[part])
        return drawn

    return call


def drawings() -> list[Race]:
    paint, see_through = f"color={listed(RED)}", f"fill={listed(RED)}:{SEE_THROUGH}"
    ends, around = listed(ENDS), np.add(CENTER, [[-RADIUS], [RADIUS]])
    disc = partial(cv2.circle, center=CENTER, radius=RADIUS, color=RED, thickness=-1)
    stages: dict[str, Callable[[Any], Any]] = {
        f"line={ends},4,{paint}": lambda x: cv2.line(x.copy(), *ENDS, RED, 4),
        f"arrow={ends},4,{paint}": lambda x: cv2.arrowedLine(x.copy(), *ENDS, RED, 4),
        f"circle={listed(CENTER)},{RADIUS},{see_through}": blended(disc, around),
        f"polygon={listed(CORNERS)},{see_through}": blended(
            lambda x: cv2.fillPoly(x, [CORNERS], RED), CORNERS
        ),
        f"text=a few words,100,100,size=48,{paint}": lambda x: cv2.putText(
            x.copy(), "a few words", (100, 135), 0, 1.4, RED, 4
        ),
    }
    return [
        Race(stage, "opencv", call, close=True, label=stage.partition("=")[0])
        for stage, call in stages.items()
    ]


def measure_picture(image: Any) -> list[float]:
    gray = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    mean, contrast = cv2.meanStdDev(gray)
    sharpness = cv2.meanStdDev(cv2.Laplacian(gray, cv2.CV_16S))[1].item() ** 2
    clipped = 1 - cv2.countNonZero(cv2.inRange(gray, 1, 254)) / gray.size
    phash = int(str(imagehash.phash(Image.fromarray(image))), 16)
    return [mean.item(), contrast.item(), sharpness, clipped, phash % 2**32]


def despeckle(mask: Any) -> Any:
    light = morphology.remove_small_objects(mask > 0, max_size=19)
    return morphology.remove_small_holes(light, max_size=19)


def contours(mode: str, flag: int) -> Race:
    return Race(
        f"contours={mode}",
        "opencv",
        lambda mask: cv2.findContours(mask, flag, cv2.CHAIN_APPROX_SIMPLE)[0],
        True,
        lambda rings: np.concatenate(rings).ravel(),
        lambda _, measures: np.concatenate([row["points"] for row in measures["contours"]]).ravel(),
    )


def races(frames: Frames) -> list[Race]:
    scratches, outer = np.load(frames.scratches), contours("external", cv2.RETR_EXTERNAL)
    return [
        Race(
            "components",
            "opencv",
            cv2.connectedComponentsWithStats,
            True,
            lambda found: np.sort(found[2][1:, cv2.CC_STAT_AREA]),
            lambda _, measures: sorted(row["area"] for row in measures["components"]),
        ),
        Race("despeckle=20", "scikit-image", despeckle, True, lambda light: 255 * light),
        outer,
        contours("tree", cv2.RETR_TREE),
        Race(
            "contours|minarearect",
            "opencv",
            lambda mask: [cv2.minAreaRect(ring) for ring in outer.theirs(mask)],
            True,
            lambda found: [width * height for _, (width, height), _ in found],
            lambda _, measures: [row["width"] * row["height"] for row in measures["rectangles"]],
        ),
        Race(
            "hog",
            "scikit-image",
            partial(feature.hog, cells_per_block=(2, 2), channel_axis=-1),
            their_gist=lambda vector: 1e4 * vector,
            our_gist=lambda rows, _: 1e4 * rows.ravel(),
        ),
        *(
            Race(
                f"inpaint='{frames.scratches}',method={method}",
                "opencv",
                partial(cv2.inpaint, inpaintMask=scratches, inpaintRadius=3, flags=flag),
                label=f"inpaint, {method}",
            )
            for method, flag in (("telea", cv2.INPAINT_TELEA), ("ns", cv2.INPAINT_NS))
        ),
        Race(
            "measure",
            "imagehash",
            measure_picture,
            our_gist=lambda _, row: [
                *(row[key] for key in ("mean", "contrast", "sharpness", "clipped")),
                int(row["phash"], 16) % 2**32,
            ],
        ),
        *drawings(),
    ]


def first_result(track: Track, race: Race, stack: Path) -> tuple[Any, Row]:
    result = track.scratch / "analysed.npy"
    # A `measure` that is never applied lets any pipeline take the option.
    words = f"measure=p=0|{race.pipeline}" if race.pipeline != "measure" else race.pipeline
    lines = run(track, words, stack, "-o", result, "--device=cpu", "--measures=-").splitlines()
    return np.load(result)[0], json.loads(lines[0])


def time_race(track: Track, frames: Frames, race: Race, seconds: float) -> Row:
    """The two take turns, each going round the same frames, and the best round of each counts."""
    stack = frames.masks if race.takes_masks else frames.photos
    images = np.load(stack).squeeze()
    cv2.setNumThreads(1)
    ours = race.our_gist(*first_result(track, race, stack))
    verdict = agreement(race.their_gist(race.theirs(images[0])), ours, race.close)
    copies = [image.copy() for _ in range(BEYOND_CACHES // images.nbytes + 1) for image in images]
    in_turn, options = itertools.cycle(copies), ("--device=cpu", "--threads=1", "--batch=1")
    turns = [
        (
            bench(track, race.pipeline, stack, seconds, *options),
            FRAMES * rate(lambda: [race.theirs(next(in_turn)) is None for _ in images], seconds),
        )
        for _ in range(ROUNDS)
    ]
    our_best, their_best = map(max, zip(*turns, strict=True))
    rates = {"roccv_images_per_s": our_best, "images_per_s": their_best}
    return verdict | rates | {"ratio": our_best / their_best}


def entries(track: Track, frames: Frames, seconds: float) -> Iterator[Entry]:
    for race in races(frames):
        title = {"part": "analysis", "device": "cpu", "what": race.label or race.pipeline}
        yield title | {"who": race.who}, partial(time_race, track, frames, race, seconds)
