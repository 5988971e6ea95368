"""The C extension. Each of its `object`s is a capsule, and a device is a GPU's index or None."""

from typing import Any, TypeAlias

# Address, width, height, channels, type, planar, and the bytes from row to row and plane to plane.
View: TypeAlias = tuple[int, int, int, int, int, bool, int, int]
# Name, help, values, default, what joins its numbers, required, positional.
Argument: TypeAlias = tuple[str, str, str, str, str | None, bool, bool]
# Its name, and each argument's key and its word, numbers or stages.
Stage: TypeAlias = tuple[
    str, tuple[tuple[str | None, bytes | tuple[float, ...] | tuple[Stage, ...]], ...]
]
# A path, a file's bytes, pixels, or a list of inputs and a place in it.
Image: TypeAlias = str | bytes | View | tuple[object, int]
# Name, the image, whether its pixels are on the GPU and have alpha, and the result's place.
Item: TypeAlias = tuple[str, tuple[Image, bool, bool], View | None]
# Each item's count of masks and of objects; the masks and their fill; the objects as rows of
# doubles, how many keypoints each has, and the twins of those as int64.
Annotations: TypeAlias = tuple[
    tuple[tuple[int, int], ...], tuple[Image, ...], int, bytes | None, int, bytes | None
]
# Name, message, whether the input failed, and its warning, for which the message is its path.
Note: TypeAlias = tuple[str, str, bool, str | None]

VERSION: str
MAX_SIDE: int
MAX_PIXELS: int

def type_names() -> list[str]: ...
def stages() -> list[tuple[str, str, list[Argument], bool]]: ...
def is_image_file(file: bytes, /) -> bool: ...
def gpu_runtime(index: int, /) -> str: ...
def choose_gpu() -> int: ...
def select_gpu(index: int, /) -> int: ...
def open_job(
    stages: tuple[bytes | Stage, ...], options: dict[str, object], stacks: bool, /
) -> tuple[object, list[str], str, tuple[bool, bool]]: ...
def use_memory(memory: object, stream: int, stream_lasts: bool, /) -> None: ...
def copy_to_host(memory: object, address: int, size: int, /) -> tuple[object, int]: ...
def export_tensor(
    memory: object,
    address: int,
    device: tuple[int, int],
    dtype: tuple[int, int],
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    versioned: bool,
    copied: bool,
    /,
) -> object: ...
def import_tensor(
    capsule: object, /
) -> tuple[object, int, tuple[int, int], tuple[int, int], list[int], list[int], bool]: ...
def open_runner(device: int | None, /) -> object: ...
def call_runner(
    runner: object,
    job: object,
    seed: int,
    copy: int,
    threads: int,
    items: tuple[Item, ...],
    annotations: Annotations | None,
    stream: int,
    returns_early: bool,
    is_auto: bool,
    arrays: object = None,
    takes_measures: bool = False,
    /,
) -> tuple[
    object, list[list[View]], list[list[View]], bytearray, str | None, list[str], str | None
]: ...
def count_threads() -> int: ...
def call_on_arrays(
    runners: dict[int, Any],
    way: tuple[object, ...],
    images: object,
    out: object,
    stream: object,
    device: int,
    seed: int,
    name_stem: str,
    first_number: int | list[int],
    /,
) -> Any: ...
def open_inputs(
    job: object,
    paths: tuple[bytes, ...],
    files_from: bytes,
    by_content: bool,
    classes: tuple[bytes, ...],
    class_file: bytes,
    /,
) -> tuple[object, int, list[str], str | None]: ...
def describe_input(inputs: object, index: int, needs_label: bool, /) -> Any: ...
def relabel(inputs: object, labels: bytes, /) -> None: ...
def open_loader(
    job: object,
    inputs: object,
    device: int | None,
    repeat: int,
    batch: int,
    prefetch: int,
    shuffle: bool,
    drop_last: bool,
    shard: tuple[int, int],
    is_auto: bool,
    repeats: int,
) -> tuple[object, int]: ...
def begin_epoch(loader: object, epoch: int, /) -> None: ...
def next_batch(
    loader: object, /
) -> tuple[object, list[View], int, int, list[str], list[int], list[Note], str | None]: ...
