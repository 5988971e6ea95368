"""What torchvision, OpenCV and Pillow make of an HWC array. No roccv code is involved."""

import cv2
import numpy as np
import torch
import torchvision.transforms.v2.functional as tv
from PIL import Image
from torchvision.transforms.v2.functional._geometry import _get_inverse_affine_matrix

# torchvision's own contrast mean varies with its thread count.
torch.set_num_threads(1)

BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "reflect101": cv2.BORDER_REFLECT_101,
    "wrap": cv2.BORDER_WRAP,
}
FILTERS = {"nearest": cv2.INTER_NEAREST, "linear": cv2.INTER_LINEAR, "cubic": cv2.INTER_CUBIC}
IMAGENET = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def torchvision(function, *arguments, **options):
    def apply(image):
        tensor = torch.from_numpy(np.ascontiguousarray(image)).permute(2, 0, 1)
        return function(tensor, *arguments, **options).permute(1, 2, 0).numpy()

    return apply


def opencv(function, *arguments, **options):
    return lambda image: np.atleast_3d(function(np.ascontiguousarray(image), *arguments, **options))


def each_channel(function):
    return lambda image: np.dstack([function(image[..., [c]]) for c in range(image.shape[2])])


def on_color(function):
    """A fourth channel passes through."""
    return lambda image: np.dstack([function(image[..., :3]), image[..., 3:]])


def on_luma(function):
    def apply(image):
        if image.shape[2] == 1:
            return function(image)
        ycrcb = cv2.cvtColor(np.ascontiguousarray(image), cv2.COLOR_RGB2YCrCb)
        ycrcb[..., :1] = function(ycrcb[..., :1])
        return cv2.cvtColor(ycrcb, cv2.COLOR_YCrCb2RGB)

    return on_color(apply)


def pad(left, top, right, bottom, border="constant", value=0):
    return opencv(cv2.copyMakeBorder, top, bottom, left, right, BORDERS[border], value=[value] * 4)


def padded(function, radius, border, value=0):
    """Pad, filter, crop: for a border or a window that the reference itself refuses."""
    inside = slice(radius, -radius)
    return lambda image: function(pad(*[radius] * 4, border, value)(image))[inside, inside]


def sampling(border="constant", value=0):
    return {"borderMode": BORDERS[border], "borderValue": [value] * 4}


def warp(matrix, size=None, inverse=False, filter="linear", **border):
    matrix = np.reshape(matrix, (-1, 3)).astype("f8")
    function = cv2.warpAffine if len(matrix) == 2 else cv2.warpPerspective
    options = {"flags": FILTERS[filter] | inverse * cv2.WARP_INVERSE_MAP, **sampling(**border)}
    return lambda image: opencv(function, matrix, size or image.shape[1::-1], **options)(image)


def rotate(degrees, center=None, shift=(0, 0), expand=False, **options):
    def apply(image):
        size = np.array(image.shape[1::-1])
        matrix = cv2.getRotationMatrix2D(center or tuple((size - 1) / 2), degrees, 1)
        box = np.ceil(np.abs(matrix[:, :2]) @ size).astype(int) if expand else size
        matrix[:, 2] += (box - size) / 2 + shift
        return warp(matrix, box.tolist(), **options)(image)

    return apply


def shear(x, y):
    def apply(image):
        middle = [(side - 1) / 2 for side in image.shape[1::-1]]
        return warp(_get_inverse_affine_matrix(middle, 0, [0, 0], 1, [x, y]), inverse=True)(image)

    return apply


def floored_center_crop(side):
    """As Hugging Face's processors crop, and pad."""

    def apply(image):
        top, left = ((length - side) // 2 + side for length in image.shape[:2])
        return np.pad(image, [(side, side), (side, side), (0, 0)])[
            top : top + side, left : left + side
        ]

    return apply


def on_hsv(function):
    def apply(image):
        channels = function(*cv2.cvtColor(image, cv2.COLOR_RGB2HSV).astype("f4").transpose(2, 0, 1))
        return cv2.cvtColor(np.dstack(channels).clip(0, 255).astype("u1"), cv2.COLOR_HSV2RGB)

    return apply


def remap(entries, type="absolute", filter="linear", **border):
    def apply(image):
        places = entries.astype("f8")
        if type == "relative":
            places += np.indices(entries.shape[:2])[::-1].transpose(1, 2, 0)
        if type == "normalized":
            places = ((places + 1) * image.shape[1::-1] - 1) / 2
        function = opencv(
            cv2.remap, places.astype("f4"), None, FILTERS[filter], **sampling(**border)
        )
        return function(image)

    return apply


def gauss(width, height, sigma=None, border="reflect101", value=0):
    blur = torchvision(tv.gaussian_blur, [width, height], sigma and [sigma, sigma])
    return padded(blur, max(width, height), border, value)


def conv(weights, border="reflect101", value=0):
    return padded(
        opencv(cv2.filter2D, -1, np.float32(weights)), max(np.shape(weights)), border, value
    )


def derivative(function, *orders, **options):
    return opencv(function, cv2.CV_32F, *orders, **options)


def gradient_magnitude(size):
    across, down = (derivative(cv2.Sobel, *orders, ksize=size) for orders in [(1, 0), (0, 1)])
    return lambda image: np.hypot(across(image), down(image))


def bilateral(size, color, space, border):
    return on_color(opencv(cv2.bilateralFilter, size, color, space, borderType=BORDERS[border]))


def resize(size, mode="bilinear"):
    return torchvision(tv.resize, size, tv.InterpolationMode(mode), antialias=True)


def pillow_resize(size, resample, box=None):
    def apply(channel):
        return np.asarray(Image.fromarray(channel[..., 0]).resize(size, resample, box))

    return each_channel(apply)


def hqresize(size, down=Image.LANCZOS, up=Image.BICUBIC, box=None):
    def apply(image):
        height, width = image.shape[:2]
        left, top, right, bottom = box or (0, 0, width, height)
        across = down if right - left > size[0] else up
        upright = down if bottom - top > size[1] else up
        result = pillow_resize((size[0], height), across, (left, 0, right, height))(
            image.astype("f4")
        )
        return like(image, pillow_resize(size, upright, (0, top, size[0], bottom))(result))

    return apply


def gaussian_resize(size):
    """No library has this filter: a bell of half a pixel, cut at four sigma, in doubles."""

    def weights(source, result):
        if source == result:
            return np.eye(source)
        scale = source / result
        offset = (np.arange(source) + 0.5 - (np.arange(result)[:, None] + 0.5) * scale) / max(
            scale, 1
        )
        bell = np.exp(-2 * offset**2) * ((offset > -2) & (offset <= 2))
        return bell / bell.sum(axis=1, keepdims=True)

    def apply(channel):
        height, width = channel.shape[:2]
        return like(channel, weights(height, size[1]) @ channel[..., 0] @ weights(width, size[0]).T)

    return each_channel(apply)


def like(image, values):
    """Rounds and saturates `values` to the type of `image`."""
    if np.issubdtype(image.dtype, np.integer):
        values = np.clip(np.rint(values), np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
    return values.astype(image.dtype)


def to_u16(image):
    """torchvision wraps exactly 1.0 round to 0, so it is given the float just below."""
    below_white = image if image.dtype == "u1" else np.minimum(image, np.float32(1 - 2**-24))
    return torchvision(tv.to_dtype, torch.uint16, scale=True)(below_white)


def normalize(mean, std):
    return torchvision(lambda x: tv.normalize(tv.to_dtype(x, torch.float32, scale=True), mean, std))


def median(size):
    def true_median(image):
        windows = np.lib.stride_tricks.sliding_window_view(
            pad(*[size // 2] * 4, "replicate")(image), (size, size), axis=(0, 1)
        )
        return np.median(windows, axis=(3, 4))

    by_opencv = opencv(cv2.medianBlur, size)
    return lambda image: (by_opencv if image.dtype == "u1" or size <= 5 else true_median)(image)


def morphology(operation, size, shape=cv2.MORPH_RECT, element=None, **options):
    element = cv2.getStructuringElement(shape, size) if element is None else np.uint8(element)
    return opencv(cv2.morphologyEx, operation, element, **options)


def adaptive(size, c, method=cv2.ADAPTIVE_THRESH_MEAN_C, kind=cv2.THRESH_BINARY, top=255):
    threshold = opencv(cv2.adaptiveThreshold, top, method, kind, size, c)
    gray = opencv(cv2.cvtColor, cv2.COLOR_RGB2GRAY)
    return lambda image: threshold(gray(image[..., :3]) if image.shape[2] > 1 else image)


def clahe(clip, grid):
    return opencv(cv2.createCLAHE(clip, grid).apply)


def through_u8(function):
    def apply(image):
        if image.dtype == "u1":
            return function(image)
        result = function(torchvision(tv.to_dtype, torch.uint8, scale=True)(image))
        return torchvision(tv.to_dtype, torch.float32, scale=True)(result)

    return apply


def jpeg(quality):
    return through_u8(on_color(torchvision(tv.jpeg, quality)))


def jpeg_444(quality):
    flags = [cv2.IMWRITE_JPEG_QUALITY, quality]
    flags += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    round_trip = opencv(
        lambda x: cv2.imdecode(cv2.imencode(".jpg", x, flags)[1], cv2.IMREAD_UNCHANGED)
    )
    return through_u8(on_color(lambda image: round_trip(image[..., ::-1])[..., ::-1]))


def replayed(text):
    """torchvision's own functions, given the draws that a manifest records."""

    def numbers(text):
        return [float(number) for number in text.replace("x", ":").split(":")]

    def stage(name, first=None, **keys):
        if name == "resize":
            return resize([int(side) for side in reversed(numbers(first))])
        if name == "crop":
            width, height = map(int, numbers(first))
            return torchvision(tv.crop, int(keys["y"]), int(keys["x"]), height, width)
        if name == "pad":
            return torchvision(tv.pad, [int(amount) for amount in numbers(first)])
        if name == "ccrop":
            return torchvision(tv.center_crop, [int(first)])
        if name == "gauss":
            return gauss(int(first), int(first), float(keys.get("sigma", 0)) or None)
        if name == "gray":
            return torchvision(tv.rgb_to_grayscale, int(keys["channels"]))
        if name == "erase":
            x, y, width, height = map(int, numbers(keys["box"]))
            return torchvision(tv.erase, y, x, height, width, torch.tensor(0))
        if name in ("brightness", "contrast", "saturation", "hue"):
            return torchvision(getattr(tv, f"adjust_{name}"), float(first))
        return {
            ("flip", "h"): torchvision(tv.horizontal_flip),
            ("normalize", None): normalize(*IMAGENET),
            ("layout", "chw"): lambda image: image.transpose(2, 0, 1),
        }[name, first]

    def apply(image):
        for item in text.split("|"):
            name, _, arguments = item.partition("=")
            words = arguments.split(",") if arguments else []
            keys = dict(word.split("=") for word in words if "=" in word)
            image = stage(name, *(word for word in words if "=" not in word), **keys)(image)
        return image

    return apply


def composite(top, mask, x, y):
    """m * top + (1 - m) * image in doubles, for a u8 `top` and `mask`."""

    def apply(image):
        white = 255 if image.dtype == np.uint8 else 1
        layer = np.dstack([top[..., :3], np.full_like(mask, 255)])
        if image.shape[2] == 1:
            layer = opencv(cv2.cvtColor, cv2.COLOR_RGB2GRAY)(top[..., :3].astype(image.dtype))
        shift = np.float64([[1, 0, x], [0, 1, y]])
        place = opencv(cv2.warpAffine, shift, image.shape[1::-1], flags=cv2.INTER_NEAREST)
        m, layer = place(mask) / 255, place(layer)[..., : image.shape[2]] / 255 * white
        return like(image, m * layer + (1 - m) * image)

    return apply
