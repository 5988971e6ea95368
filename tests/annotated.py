"""Small labelled data sets, and reading back what roccv makes of them."""

import json
from pathlib import Path

import numpy as np
from image_files import noise, save
from PIL import Image

SIZES = {"a.png": (96, 64), "deep/b.v2.png": (51, 77), "c.png": (40, 40)}
PALETTE = [(41 * i + 7 * c) % 256 for i in range(21) for c in range(3)]
MASKS = ["--masks", "masks", "--masks-out", "out-masks"]
BOXES = ["--boxes", "in.json", "--boxes-out", "out.json"]


def classes(width, height, seed=0, count=21):
    return np.random.default_rng(seed).integers(count, size=(height, width), dtype="u1")


def save_mask(path, numbers, palette=PALETTE, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(numbers)
    if palette:
        image.putpalette(palette)
    image.save(path, **options)


def coco_of(sizes, boxes_each=12):
    rng = np.random.default_rng(1)
    images, annotations = [], []
    for number, (name, (width, height)) in enumerate(sizes.items(), 100):
        images.append({"id": number, "file_name": name, "width": width, "height": height})
        for _ in range(boxes_each):
            corner = rng.uniform(0, 0.6, 2) * (width, height)
            sides = rng.uniform(0.1, 0.39, 2) * (width, height)
            annotations.append(
                {
                    "id": 500 + len(annotations),
                    "image_id": number,
                    "bbox": np.round([*corner, *sides], 2).tolist(),
                    "category_id": int(rng.integers(1, 4)),
                    "score": round(rng.uniform(), 2),
                    "iscrowd": 0,
                    "tag": len(annotations),
                }
            )
    categories = [{"id": i, "name": f"kind {i}"} for i in (1, 2, 3)]
    return {"info": {}, "categories": categories, "images": images, "annotations": annotations}


def write_coco(coco, path="in.json"):
    Path(path).write_text(json.dumps(coco))
    return coco


def make_data_set():
    """Writes in/, masks/ and in.json to the working folder, and returns what the last holds."""
    for seed, (name, (width, height)) in enumerate(SIZES.items()):
        save(Path("in", name), noise(height, width, 3, seed=seed))
        save_mask(Path("masks", name), classes(width, height, seed))
    return write_coco(coco_of(SIZES))


def read_mask(path):
    with Image.open(path) as image:
        return np.array(image)


def by_name(coco):
    """The annotations of each image of a COCO object or file."""
    coco = coco if isinstance(coco, dict) else json.loads(Path(coco).read_text())
    return {
        image["file_name"]: [box for box in coco["annotations"] if box["image_id"] == image["id"]]
        for image in coco["images"]
    }


def corners(annotations):
    boxes = np.array([box["bbox"] for box in annotations], "f8").reshape(-1, 4)
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def star(rng, center, radius, points=9):
    """A concave polygon that does not cross itself, as rows of x and y."""
    angles = (np.arange(points) + rng.uniform(0, 0.8, points)) * 2 * np.pi / points
    radii = radius * rng.uniform(0.35, 1, points)
    return np.round(center + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1), 2)


def bbox_of(points):
    low, high = np.min(points, 0), np.max(points, 0)
    return np.round([*low, *(high - low)], 4).tolist()


def one_image(annotations, size=(160, 120), categories=({"id": 1, "name": "thing"},), **saving):
    """Writes in/a.png and in.json. Each annotation gets its place in the list as its id."""
    save(Path("in/a.png"), noise(size[1], size[0], 3), **saving)
    return write_coco(
        {
            "info": {},
            "categories": list(categories),
            "images": [{"id": 7, "file_name": "a.png", "width": size[0], "height": size[1]}],
            "annotations": [
                {"id": number, "image_id": 7, "category_id": 1, "iscrowd": 0} | annotation
                for number, annotation in enumerate(annotations)
            ],
        }
    )


def by_id(path="out.json"):
    return {box["id"]: box for box in json.loads(Path(path).read_text())["annotations"]}
