"""Finding the photos, and making a large folder of them."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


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
