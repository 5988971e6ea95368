"""Components, drawing, rectangles and inpainting beside CV-CUDA, on 32 frames that are on the GPU.
This runs in the peer's own process."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import analysis
from .analysis import CENTER, CORNERS, ENDS, RADIUS, RED, SEE_THROUGH, Frames
from .commands import Track
from .cvcuda import Ways, Wrapped, cv
from .gpu_calls import race, ways_of_pipeline
from .libraries import cv2, torch
from .timing import Row, agreement

COUNT = 32
MOST_LABELS = 1 << 15


def on_gpu(stack: Any) -> Any:
    return torch.from_numpy(np.resize(stack, (COUNT, *stack.shape[1:]))).cuda()


def figures(our_us: float, their_us: float) -> Row:
    rates = {"roccv_images_per_s": 1e6 * COUNT / our_us, "images_per_s": 1e6 * COUNT / their_us}
    return rates | {"ratio": their_us / our_us, "version": cv.__version__}


def best_time(ways: Ways, seconds: float) -> float:
    return float(race({"theirs": ways}, seconds)["theirs"]["us"])


def race_calls(pipeline: str, images: Any, theirs: Ways, seconds: float) -> Row:
    best = race({"ours": ways_of_pipeline(pipeline, images), "theirs": theirs}, seconds)
    return figures(best["ours"]["us"], best["theirs"]["us"])


def our_first(pipeline: str, images: Any) -> Any:
    return np.asarray(ways_of_pipeline(pipeline, images)["a new result"]()[0].cpu())


def components(track: Track, frames: Frames, seconds: float, *, with_statistics: bool) -> Row:
    """Theirs are numbered in no set order, so the areas are compared. Their statistics stay on the
    GPU, while ours, which `bench` times, come to the host. They join only 4 neighbours, and number
    without gaps only with statistics."""
    masks = on_gpu(np.load(frames.masks))
    wrapped = Wrapped(masks)
    background = cv.as_tensor(torch.zeros(COUNT, dtype=torch.uint8, device="cuda"), "N")
    numbering = cv.LABEL.SEQUENTIAL if with_statistics else cv.LABEL.FAST
    kinds = cv.ConnectivityType.CONNECTIVITY_4_2D, numbering
    asked = {"count": True, "stats": with_statistics, "max_labels": MOST_LABELS}
    fresh = partial(cv.label, wrapped.source, *kinds, bg_label=background, **asked)
    into = partial(cv.label_into, *fresh(), wrapped.source, *kinds, bg_label=background)
    is_set = masks[0].cpu().numpy() > 0
    their_areas, our_areas = (
        np.sort(np.unique(np.asarray(labels)[is_set], return_counts=True)[1])
        for labels in (wrapped.first_of(fresh()[0]), our_first("components=4", masks))
    )
    verdict = agreement(their_areas, our_areas, close=False)
    theirs: Ways = {"a new result": fresh, "into an array": into}
    if not with_statistics:
        return verdict | race_calls("components=4", masks, theirs, seconds)
    ours = analysis.bench(
        track, "components=4", frames.masks, seconds, "--device=gpu", f"--batch={COUNT}"
    )
    return verdict | figures(1e6 * COUNT / ours, best_time(theirs, seconds))


def element(shape: str) -> Any:
    solid, tinted, nothing = (*RED, 255), (*RED, SEE_THROUGH), (0, 0, 0, 0)
    makers: dict[str, Callable[[], Any]] = {
        "line": lambda: cv.Line(*ENDS, 4, solid, False),
        "arrow": lambda: cv.Arrow(*ENDS, 190, 4, solid),
        "circle": lambda: cv.Circle(CENTER, RADIUS, 1, tinted, tinted),
        "polygon": lambda: cv.PolyLine(CORNERS, 1, True, tinted, tinted, False),
        "text": lambda: cv.Label(
            "a few words", 16, tlPos=(100, 100), fontColor=solid, bgColor=nothing
        ),
    }
    return makers[shape]()


def drawing(_: Track, frames: Frames, seconds: float, *, shape: str) -> Row:
    (pipeline,) = (each.pipeline for each in analysis.drawings() if each.label == shape)
    images = on_gpu(np.load(frames.photos))
    wrapped = Wrapped(images)
    theirs = wrapped.ways("osd", cv.Elements([[element(shape)] for _ in range(COUNT)]))
    verdict = agreement(
        wrapped.first_of(theirs["a new result"]()), our_first(pipeline, images), True
    )
    return verdict | race_calls(pipeline, images, theirs, seconds)


def rectangles(track: Track, frames: Frames, seconds: float) -> Row:
    """They have no tracer, and are given each frame's polygons on the GPU. Our time is what the
    stage adds to a GPU job that traces. They try whole degrees only, so their rectangles are not
    compared."""
    calls = []
    for mask in np.load(frames.masks):
        rings = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        points = np.zeros((len(rings), max(map(len, rings)), 2), "i2")
        for row, ring in zip(points, rings, strict=True):
            row[: len(ring)] = ring[:, 0]
        counts = torch.tensor([[len(ring) for ring in rings]], dtype=torch.int32, device="cuda")
        given = (
            cv.as_tensor(torch.from_numpy(points).cuda(), "NWC"),
            cv.as_tensor(counts, "NW"),
            len(rings),
        )
        calls.append(partial(cv.minarearect_into, cv.minarearect(*given), *given))
    theirs = best_time({"into an array": lambda: [call() for call in calls]}, seconds)

    def our_us(pipeline: str) -> float:
        options = frames.masks, seconds, "--device=gpu", f"--batch={COUNT}"
        return 1e6 * COUNT / max(analysis.bench(track, pipeline, *options) for _ in range(2))

    return figures(our_us("contours|minarearect") - our_us("contours"), theirs * COUNT / len(calls))


def inpainting(_: Track, frames: Frames, seconds: float) -> Row:
    images, pipeline = on_gpu(np.load(frames.photos)), f"inpaint='{frames.scratches}'"
    wrapped, scratches = Wrapped(images), on_gpu(np.load(frames.scratches)[None, ..., None])
    theirs = wrapped.ways("inpaint", Wrapped(scratches).source, 3.0)
    verdict = agreement(
        wrapped.first_of(theirs["a new result"]()), our_first(pipeline, images), True
    )
    return verdict | race_calls(pipeline, images, theirs, seconds)


RACES: dict[str, Callable[[Track, Frames, float], Row]] = {
    "components, labels": partial(components, with_statistics=False),
    "components, with statistics": partial(components, with_statistics=True),
    **{
        shape: partial(drawing, shape=shape)
        for shape in ("line", "arrow", "circle", "polygon", "text")
    },
    "minarearect": rectangles,
    "inpaint": inpainting,
}
