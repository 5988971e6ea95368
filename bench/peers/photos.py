"""Finding the photos, saving them in other ways, and making a large folder of them."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .libraries import Image


def list_photos(folder: Path) -> list[Path]:
    photos = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not photos:
        sys.exit(f"{folder} holds no JPEG files")
    return photos


def fill_folder(photos: list[Path], count: int, folder: Path) -> None:
    """Copies and not links, so that they outgrow the processor's caches. Each set is a class."""

    def copy_class(first: int) -> None:
        (folder / str(first)).mkdir()
        for number, photo in enumerate(photos[: count - first]):
            shutil.copyfile(photo, folder / str(first) / f"{number}.jpg")

    with ThreadPoolExecutor() as threads:
        list(threads.map(copy_class, range(0, count, len(photos))))


def save_again(photos: list[Path], folder: Path, extension: str, **options: object) -> list[Path]:
    """By Pillow. A JPEG keeps its own tables and sampling."""

    def save(photo: Path) -> Path:
        path = folder / (photo.stem + extension)
        with Image.open(photo) as image:
            if extension == ".jpg":
                image.save(path, quality="keep", **options)
            else:
                image.convert("RGB").save(path, icc_profile=None, **options)
        return path

    folder.mkdir()
    with ThreadPoolExecutor() as threads:
        return list(threads.map(save, photos))
