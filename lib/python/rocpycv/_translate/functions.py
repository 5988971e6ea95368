"""torchvision's functions as stages. Each takes the image's form, and then torchvision's arguments.

Those that only slice or copy, such as `crop` and `erase`, are not here: they cannot be bettered.
"""

import importlib
from collections.abc import Callable
from typing import Any, TypeVar

from rocpycv._table import bind, listed
from rocpycv._translate.arguments import border, resampling, sampling, width_first
from rocpycv._translate.form import Form, Stages, UnsupportedError, type_name

Function = TypeVar("Function", bound=Callable[..., Stages])

FUNCTIONS: dict[str, Callable[..., Stages]] = {}


def _function(function: Function) -> Function:
    FUNCTIONS[function.__name__] = function
    return function


@_function
def horizontal_flip(form: Form) -> Stages:
    return [bind("flip", axis="h")]


@_function
def vertical_flip(form: Form) -> Stages:
    return [bind("flip", axis="v")]


@_function
def resize(
    form: Form,
    size: Any,
    interpolation: Any = "bilinear",
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Stages:
    if size is None:
        if not (form.size and max_size):
            raise UnsupportedError("size=None")
        size, max_size = [int(max_size * side / max(form.size)) for side in form.size], None
    how = resampling(form, interpolation, antialias)
    return [bind("resize", size=width_first(size), **how, max=max_size)]


@_function
def resized_crop(
    form: Form,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Any,
    interpolation: Any = "bilinear",
    antialias: bool | None = True,
) -> Stages:
    crop = bind("crop", size=(width, height), x=left, y=top)
    return [crop, *resize(form, size, interpolation, None, antialias)]


@_function
def pad(form: Form, padding: Any, fill: Any = None, padding_mode: str = "constant") -> Stages:
    if min(listed(padding), default=0) < 0:
        raise UnsupportedError("negative padding")
    return [bind("pad", amount=padding, **border(form, fill, padding_mode))]


@_function
def rotate(
    form: Form,
    angle: Any,
    interpolation: Any = "nearest",
    expand: bool = False,
    center: Any = None,
    fill: Any = None,
) -> Stages:
    if expand and center is not None:
        raise UnsupportedError("expand with a center")
    # torchvision measures from the first pixel's corner, and the stage from its middle.
    middle = None if center is None else [place - 0.5 for place in listed(center)]
    how = sampling(form, interpolation, fill)
    return [bind("rotate", degrees=angle, expand="tv" if expand else None, center=middle, **how)]


@_function
def affine(
    form: Form,
    angle: float,
    translate: Any,
    scale: float,
    shear: Any,
    interpolation: Any = "nearest",
    fill: Any = None,
    center: Any = None,
) -> Stages:
    shears = shear if isinstance(shear, list | tuple) else [shear, 0]
    parts = {"degrees": angle, "scale": scale, "shear": shears, "shift": translate}
    return [bind("tvaffine", **parts, center=center, **sampling(form, interpolation, fill))]


def _coefficients(sources: Any, results: Any) -> list[float]:
    """The first eight of the matrix that leads from four points of the result to their sources."""
    torch = importlib.import_module("torch")
    rows = []
    for (u, v), (x, y) in zip(sources, results, strict=True):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y, u], [0, 0, 0, x, y, 1, -v * x, -v * y, v]]
    system = torch.tensor(rows, dtype=torch.float64, device="cpu")
    solution, fault = torch.linalg.solve_ex(system[:, :8], system[:, 8])
    if fault:
        raise UnsupportedError("points that lie in a line")
    return listed(solution)


@_function
def perspective(
    form: Form,
    startpoints: Any,
    endpoints: Any,
    interpolation: Any = "bilinear",
    fill: Any = None,
    coefficients: Any = None,
) -> Stages:
    counts = [len(part) for part in (startpoints, endpoints, coefficients) if part is not None]
    if counts != ([4, 4] if coefficients is None else [8]):
        raise UnsupportedError("anything but four pairs of points, or eight coefficients")
    given = _coefficients(startpoints, endpoints) if coefficients is None else listed(coefficients)
    # From the pixels' centres to their edges, through the matrix, and back.
    *across_and_down, depth = [
        (x, y, rest + (x + y) / 2) for x, y, rest in (given[:3], given[3:6], [*given[6:], 1])
    ]
    rows = [
        [term - deep / 2 for term, deep in zip(row, depth, strict=True)] for row in across_and_down
    ]
    how = sampling(form, interpolation, fill)
    return [bind("perspective", matrix=[*rows, depth], inverse=1, **how)]


@_function
def grayscale_to_rgb(form: Form) -> Stages:
    """As in torchvision, a PIL image loses its alpha, and a tensor keeps a fourth channel."""
    if form.channels == 3 or (form.channels == 4 and not form.is_picture):
        return []
    order, form.channels = [0, 0, 0] if form.channels == 1 else [0, 1, 2], 3
    return [bind("channels", order)]


@_function
def rgb_to_grayscale(form: Form, num_output_channels: int = 1) -> Stages:
    if num_output_channels not in (1, 3):
        raise UnsupportedError(f"num_output_channels={num_output_channels}")
    if form.channels == 1:
        return grayscale_to_rgb(form) if num_output_channels == 3 else []
    stages = [*grayscale_to_rgb(form), bind("gray", channels=num_output_channels)]
    form.channels = 1 if num_output_channels == 1 else form.channels
    return stages


@_function
def permute_channels(form: Form, permutation: Any) -> Stages:
    order = listed(permutation)
    if sorted(order) != [*range(form.channels)]:
        raise UnsupportedError(f"permutation={order}")
    return [bind("channels", order)]


@_function
def adjust_brightness(form: Form, brightness_factor: Any) -> Stages:
    return [bind("brightness", factor=brightness_factor)]


@_function
def adjust_contrast(form: Form, contrast_factor: Any) -> Stages:
    return [bind("contrast", factor=contrast_factor)]


@_function
def adjust_saturation(form: Form, saturation_factor: Any) -> Stages:
    return [bind("saturation", factor=saturation_factor)]


@_function
def adjust_hue(form: Form, hue_factor: Any) -> Stages:
    return [bind("hue", factor=hue_factor)]


@_function
def adjust_sharpness(form: Form, sharpness_factor: float) -> Stages:
    return [bind("sharpness", factor=sharpness_factor)]


@_function
def adjust_gamma(form: Form, gamma: float, gain: float = 1) -> Stages:
    return [bind("gamma", gamma=gamma, gain=gain)]


@_function
def posterize(form: Form, bits: int) -> Stages:
    return [bind("posterize", bits=bits)]


@_function
def solarize(form: Form, threshold: float) -> Stages:
    return [bind("solarize", threshold=threshold)]


@_function
def autocontrast(form: Form) -> Stages:
    return [bind("autocontrast")]


@_function
def invert(form: Form) -> Stages:
    return [bind("invert")]


@_function
def equalize(form: Form) -> Stages:
    stage = bind("equalize", match="pillow")
    if form.dtype == "u8":
        return [stage]
    return [bind("convert", "u8"), stage, bind("convert", form.dtype)]


@_function
def jpeg(form: Form, quality: Any) -> Stages:
    return [bind("jpeg", quality=quality)]


@_function
def gaussian_blur(form: Form, kernel_size: Any, sigma: Any = None) -> Stages:
    sigmas = None if sigma is None else [*set(listed(sigma))]
    if sigmas and len(sigmas) > 1:
        raise UnsupportedError("a sigma for each axis")
    return [bind("gauss", size=kernel_size, sigma=sigmas)]


@_function
def gaussian_noise(form: Form, mean: float = 0, sigma: float = 0.1, clip: bool = True) -> Stages:
    if form.channels == 4:
        raise UnsupportedError("four channels")
    if form.is_float:
        # At any factor, brightness clamps floats to 0..1.
        shift, clamp = [bind("linear", beta=mean)] * (mean != 0), [bind("brightness", 1)] * clip
        return [bind("noise", sigma=sigma), *shift, *clamp]
    if form.dtype != "u8" or mean != 0 or not clip:
        raise UnsupportedError(f"mean={mean}, clip={clip} on {form.dtype}")
    return [bind("noise", sigma=255 * sigma)]


@_function
def to_dtype(form: Form, dtype: object = "float32", scale: bool = False) -> Stages:
    source, form.dtype = form.dtype, type_name(dtype)
    if form.dtype is None:
        raise UnsupportedError(f"dtype={dtype}")
    if source == form.dtype:
        return []
    if not scale and not form.is_float and source != "u8":
        raise UnsupportedError(f"scale=False from {source} to {form.dtype}, which wraps round")
    return [bind("convert", dtype=form.dtype, alpha=None if scale else 1)]


@_function
def normalize(form: Form, mean: Any, std: Any, inplace: bool = False) -> Stages:
    if not form.is_float:
        raise UnsupportedError(f"{form.dtype} images; put ToDtype(torch.float32, True) before it")
    if inplace:
        raise UnsupportedError("inplace=True")
    if any(getattr(part, "ndim", 1) > 1 and part.shape[1:] != (1, 1) for part in (mean, std)):
        raise UnsupportedError("a mean or std for each pixel")
    stages = [bind("normalize", mean=mean, std=std)]
    stages += [bind("convert", form.dtype)] * (form.dtype != "f32")
    channels = max(len(listed(mean)), len(listed(std)))
    if form.channels == 1 < channels:  # torchvision broadcasts it
        form.channels = channels
        return [bind("channels", order=[0] * channels), *stages]
    return stages
