"""Each stage beside its reference, and how far from it the stage may be."""

from collections.abc import Callable
from dataclasses import dataclass

import color_references as color
import cv2
import numpy as np
import references as ref
import torch
import torchvision.transforms.v2.functional as tv
from pictures import picture, side_file
from PIL import Image


@dataclass(frozen=True)
class Case:
    pipeline: str
    library: str
    reference: Callable
    levels: int = 0  # the most that a u8 may differ
    absolute: float = 1e-5  # the most that a float may, unless within 1e-4 of its size
    share: float = 0  # of the elements, that may differ by any amount
    types: tuple = ("u1", "f4")
    channels: tuple = (1, 3, 4)
    least_side: int = 1
    large: bool = False  # also at 1920x1080; other arguments of a stage meet the same loops

    @property
    def stage(self):
        return self.pipeline.partition("=")[0]


TV, CV, PILLOW, NUMPY = "torchvision", "OpenCV", "Pillow", "arithmetic"
U8, F32 = ("u1",), ("f4",)
RESAMPLED = {"absolute": 1e-4}


def adjust(name, factor, levels, **options):
    function = ref.torchvision(getattr(tv, f"adjust_{name}"), factor)
    return Case(f"{name}={factor}", TV, ref.on_color(function), levels, **options)


def convert(name, dtype, **options):
    return Case(
        f"convert={name}", TV, ref.torchvision(tv.to_dtype, dtype, scale=True), 1, **options
    )


def pillow(arguments, size, resample, **options):
    return Case(
        f"resize={arguments}", PILLOW, ref.pillow_resize(size, resample), **RESAMPLED, **options
    )


def unsmoothed(arguments, size, interpolation, **options):
    function = ref.opencv(cv2.resize, size, interpolation=interpolation)
    return Case(f"resize={arguments},antialias=0", CV, function, 1, **RESAMPLED, **options)


def morphology(pipeline, operation, size, large=False, **options):
    return Case(pipeline, CV, ref.morphology(operation, size, **options), large=large)


GEOMETRY = [
    Case("resize=64", TV, ref.resize([64]), **RESAMPLED, large=True),
    Case("resize=960x540", TV, ref.resize([540, 960]), **RESAMPLED, large=True),
    Case("resize=701x133,filter=cubic", TV, ref.resize([133, 701], "bicubic"), **RESAMPLED),
    Case("resize=333x777,filter=nearest", TV, ref.resize([777, 333], "nearest-exact"), large=True),
    pillow("224x224,match=pillow", (224, 224), Image.BILINEAR),
    pillow("700x101,filter=cubic,match=pillow", (700, 101), Image.BICUBIC),
    pillow("256x144,filter=lanczos", (256, 144), Image.LANCZOS, large=True),
    pillow("97x500,filter=box", (97, 500), Image.BOX),
    unsmoothed("640x360", (640, 360), cv2.INTER_LINEAR, large=True),
    unsmoothed("801x207,filter=cubic", (801, 207), cv2.INTER_CUBIC),
    Case("hqresize=960x540", PILLOW, ref.hqresize((960, 540)), 1, **RESAMPLED, large=True),
    Case(
        "hqresize=700x100,down=linear,up=lanczos",
        PILLOW,
        ref.hqresize((700, 100), Image.BILINEAR, Image.LANCZOS),
        1,
        **RESAMPLED,
    ),
    Case(
        "hqresize=50x300,roi=10.5:3.25:201.5:90.75",
        PILLOW,
        ref.hqresize((50, 300), box=(10.5, 3.25, 212, 94)),
        1,
        **RESAMPLED,
        least_side=212,
    ),
    Case(
        "hqresize=90x600,down=gaussian,up=gaussian",
        NUMPY,
        ref.gaussian_resize((90, 600)),
        1,
        **RESAMPLED,
    ),
    Case("crop=201x188,x=31,y=12", NUMPY, lambda x: x[12:200, 31:232], least_side=232, large=True),
    Case("ccrop=224", TV, ref.torchvision(tv.center_crop, [224]), large=True),
    Case("ccrop=37x483", TV, ref.torchvision(tv.center_crop, [483, 37])),
    Case("ccrop=224,match=hf", NUMPY, ref.floored_center_crop(224)),
    Case(
        "resize=300,max=333",
        TV,
        ref.torchvision(tv.resize, [300], max_size=333),
        **RESAMPLED,
        least_side=2,
    ),
    *(Case(f"rot90={turns}", NUMPY, lambda x, k=turns: np.rot90(x, k)) for turns in (-1, 1, 2)),
    Case("translate=16,-8,value=1", TV, ref.torchvision(tv.affine, 0, [16, -8], 1, [0, 0], fill=1)),
    Case("flip=h", TV, ref.torchvision(tv.horizontal_flip), large=True),
    Case("flip=v", TV, ref.torchvision(tv.vertical_flip)),
    Case("flip=hv", NUMPY, lambda x: x[::-1, ::-1]),
    Case("pad=3:5,value=1", TV, ref.torchvision(tv.pad, [3, 5], 1), large=True),
    *(Case(f"pad=1:9:20:0,border={name}", CV, ref.pad(1, 9, 20, 0, name)) for name in ref.BORDERS),
    Case("copy", NUMPY, lambda x: x),
    Case(
        "group=(copy),(flip=v),blend=0.25:0.75",
        NUMPY,
        lambda x: ref.like(x, 0.25 * x + 0.75 * x[::-1]),
        1,
    ),
]

COLOR = [
    adjust("brightness", 1.37, 0, large=True),
    adjust("contrast", 0.61, 1, large=True),
    adjust("contrast", 1.4, 1),
    adjust("saturation", 1.7, 1, large=True),
    adjust("hue", -0.23, 1, large=True),
    adjust("hue", 0.5, 1),
    Case("normalize", TV, ref.normalize(*ref.IMAGENET), channels=(3,), large=True),
    Case("normalize=0.4,0.3", TV, ref.normalize([0.4], [0.3])),
    convert("f32", torch.float32, large=True),
    convert("u8", torch.uint8),
    Case("convert=u16", TV, ref.to_u16, 1),
    Case(
        "convert=f16", TV, ref.torchvision(tv.to_dtype, torch.float16, scale=True), absolute=2**-11
    ),
    Case(
        "convert=u8,alpha=300,beta=-20", NUMPY, lambda x: ref.like(np.uint8(0), x * 300.0 - 20), 1
    ),
    Case("linear=1.3,-0.25", NUMPY, lambda x: ref.like(x, x * 1.3 - 0.25), 1, large=True),
    Case(
        "linear=0.5:-1:2,0:200:3",
        NUMPY,
        lambda x: ref.like(x, x * [0.5, -1, 2] + [0, 200, 3]),
        1,
        channels=(3,),
    ),
    Case(
        "linear=1.7,-90,abs=1",
        CV,
        ref.opencv(cv2.convertScaleAbs, alpha=1.7, beta=-90),
        1,
        types=U8,
    ),
    Case("equalize", CV, ref.each_channel(ref.opencv(cv2.equalizeHist)), types=U8, large=True),
    Case(
        "equalize=match=pillow",
        TV,
        ref.each_channel(ref.torchvision(tv.equalize)),
        types=U8,
        large=True,
    ),
    Case(
        "hsv=-0.1,1.3,0.7",
        CV,
        ref.on_hsv(lambda h, s, v: ((h - 18) % 180, s * 1.3, v * 0.7)),
        1,
        types=U8,
        channels=(3,),
    ),
    Case(
        "hsv=0.25,-30,40,add=1",
        CV,
        ref.on_hsv(lambda h, s, v: ((h + 45) % 180, s - 30, v + 40)),
        1,
        types=U8,
        channels=(3,),
    ),
    Case("equalize=on=luma", CV, ref.on_luma(ref.opencv(cv2.equalizeHist)), types=U8),
    Case("clahe", CV, ref.on_luma(ref.clahe(2, (8, 8))), 1, types=U8, large=True),
    Case("clahe=3.3,7x5,on=channels", CV, ref.each_channel(ref.clahe(3.3, (7, 5))), 1, types=U8),
    Case("clahe=0,3,on=channels", CV, ref.each_channel(ref.clahe(0, (3, 3))), 1, types=U8),
    Case("jpeg=75", TV, ref.jpeg(75), large=True),
    *(Case(f"jpeg={quality}", TV, ref.jpeg(quality), types=U8) for quality in (1, 30, 100)),
    Case("jpeg=60,chroma=444", CV, ref.jpeg_444(60)),
]

SPACES = [
    Case("color=bgr", CV, color.recolor("RGB2BGR")),
    Case("color=gray", CV, color.opencv_gray, large=True),
    Case("color=gray,from=bgr", CV, color.cvt("BGR2GRAY"), channels=(3,)),
    Case("color=rgba", CV, color.cvt("RGB2RGBA"), channels=(3,)),
    Case("color=rgb,from=rgba", CV, color.cvt("RGBA2RGB"), channels=(4,)),
    Case("color=rgb,from=gray", CV, color.cvt("GRAY2RGB"), channels=(1,)),
    Case("color=rgba,from=gray", CV, color.cvt("GRAY2RGBA"), channels=(1,)),
    Case("color=yuv", CV, color.recolor("RGB2YUV"), 1, large=True),
    Case("color=rgb,from=yuv", CV, color.recolor("YUV2RGB"), 1),
    Case("color=ycrcb,from=bgr", CV, color.recolor("BGR2YCrCb"), 1),
    Case("color=rgb,from=ycrcb", CV, color.recolor("YCrCb2RGB"), 1),
    Case("color=hsv", CV, color.recolor("RGB2HSV")),
    Case("color=bgr,from=hsv", CV, color.recolor("HSV2BGR"), 1),
    # OpenCV interpolates floats in a table, which is itself up to 0.6 from the formula.
    Case("color=lab", CV, color.recolor("RGB2Lab"), 2, absolute=0.6),
    Case("color=lab,from=rgb", NUMPY, color.to_lab, 1, absolute=1e-3),
    Case("color=rgb,from=lab", CV, color.recolor("Lab2RGB"), 2, absolute=1e-4),
    Case("ycbcr=444", NUMPY, color.to_444(), 1, types=U8),
    Case("ycbcr=444,spec=bt709,range=limited", NUMPY, color.to_444("bt709", True), 1, types=U8),
    Case("ycbcr=rgb,from=444,spec=bt2020", NUMPY, color.from_444("bt2020"), 1, types=U8),
    Case("ycbcr=rgb,from=444,range=limited", NUMPY, color.from_444(limited=True), 1, types=U8),
    Case("gray", TV, color.torchvision_gray(1), 1),
    Case("gray=channels=3", TV, color.torchvision_gray(3), 1),
    Case("channels=2:1:0", NUMPY, lambda x: x[..., [2, 1, 0]], channels=(3, 4)),
    Case("channels=0:0:0:0", NUMPY, lambda x: x[..., [0, 0, 0, 0]]),
    Case("channels=3", NUMPY, lambda x: x[..., [3]], channels=(4,)),
]

LEVELS = [
    Case("gamma=2.2", TV, color.each_level(tv.adjust_gamma, 2.2), 1, large=True),
    Case("gamma=0.3,gain=1.2", TV, color.each_level(tv.adjust_gamma, 0.3, 1.2), 1),
    Case("gamma=0,gain=0.5", TV, color.each_level(tv.adjust_gamma, 0, 0.5), 1),
    Case("invert", TV, color.each_level(tv.invert)),
    *(Case(f"posterize={bits}", TV, color.each_level(tv.posterize, bits)) for bits in (0, 3, 8)),
    Case("solarize=128", TV, color.each_level(tv.solarize, 128), types=U8),
    Case("solarize=0.5", TV, color.each_level(tv.solarize, 0.5)),
    Case("solarize=128,add=99", NUMPY, lambda x: np.where(x < 128, x + 99, x), types=U8),
    Case("autocontrast", TV, color.each_level(tv.autocontrast), 1, large=True),
    Case("threshold=127.9", CV, color.threshold(127.9, cv2.THRESH_BINARY), types=U8),
    *(
        Case(
            f"threshold={level},type={name},max=200",
            CV,
            color.threshold(level, getattr(cv2, f"THRESH_{name.upper()}"), 200),
            types=types,
        )
        for name in ("binary", "binary_inv", "trunc", "tozero", "tozero_inv")
        for level, types in ((128, U8), (0.5, F32))
    ),
    Case("threshold=otsu", CV, color.found_threshold(cv2.THRESH_OTSU), types=U8, large=True),
    Case(
        "threshold=triangle,type=trunc",
        CV,
        color.found_threshold(cv2.THRESH_TRIANGLE | cv2.THRESH_TRUNC),
        types=U8,
    ),
    Case("histogram", NUMPY, color.histogram(), types=U8, large=True),
    Case("erase=box=3:1:400:9,value=1", TV, color.erase(3, 1, 400, 9, torch.tensor(1))),
]

FILTERS = [
    Case("gauss=3", TV, ref.gauss(3, 3), 1, large=True),
    Case("gauss=5,sigma=0.1", TV, ref.gauss(5, 5, 0.1), 1),
    Case("gauss=23x1,sigma=4", TV, ref.gauss(23, 1, 4), 1),
    *(
        Case(f"gauss=3x7,border={name},value=1", TV, ref.gauss(3, 7, None, name, 1), 1)
        for name in ref.BORDERS
    ),
    Case("blur=3", CV, ref.opencv(cv2.blur, (3, 3)), 1, large=True),
    Case(
        "blur=4x9,border=replicate",
        CV,
        ref.opencv(cv2.blur, (4, 9), borderType=cv2.BORDER_REPLICATE),
        1,
    ),
    Case("blur=5,border=wrap", CV, ref.padded(ref.opencv(cv2.blur, (5, 5)), 2, "wrap"), 1),
    Case("blur=101", CV, ref.padded(ref.opencv(cv2.blur, (101, 101)), 50, "reflect101"), 1),
    Case("median=3", CV, ref.median(3), large=True),
    Case("median=5", CV, ref.median(5)),
    Case("median=7", CV, ref.median(7), channels=(1,)),
    Case("median=31", CV, ref.median(31), types=U8),
    Case("adaptive=7,5", CV, ref.adaptive(7, 5), types=U8, large=True),
    Case(
        "adaptive=31,-2.5,invert=1,max=200",
        CV,
        ref.adaptive(31, -2.5, kind=cv2.THRESH_BINARY_INV, top=200),
        types=U8,
    ),
    *(
        Case(
            f"adaptive={size},1.5,method=gaussian",
            CV,
            ref.adaptive(size, 1.5, cv2.ADAPTIVE_THRESH_GAUSSIAN_C),
            share=1e-4,
            types=U8,
        )
        for size in (3, 5, 7, 9, 21)
    ),
]

SHEAR = (0.9, 0.2, 10, -0.1, 1.1, 5)
TILT = (0.9, 0.1, 10, -0.05, 1.1, 5, -0.00007, 0.00011, 1)


def rotate(degrees, arguments="", large=False, **options):
    return Case(f"rotate={degrees}{arguments}", CV, ref.rotate(degrees, **options), 1, large=large)


def warp(matrix, arguments="", large=False, share=0, **options):
    stage = "affine" if len(matrix) == 6 else "perspective"
    pipeline = f"{stage}={':'.join(map(str, matrix))}{arguments}"
    return Case(pipeline, CV, ref.warp(matrix, **options), 1, share=share, large=large)


def remap(entries, large=False, **options):
    path = side_file("-".join(["map", *map(str, options.values())]), entries)
    pipeline = ",".join([f"remap={path}", *(f"{key}={value}" for key, value in options.items())])
    return Case(pipeline, CV, ref.remap(entries, **options), 1, large=large)


# Smooth on the left and scattered on the right, from -1.25 to 1.25. It has so few bits that the
# reference's own conversion to pixels is exact.
FIELD = np.round(picture(333, 211, 2, "f4") * 640 - 320) / 256

WARPS = [
    rotate(30, large=True),
    rotate(90),
    rotate(-17.5, ",filter=cubic,border=reflect101", filter="cubic", border="reflect101"),
    rotate(200, ",center=20:7.5,shift=3:-2,value=1", center=(20, 7.5), shift=(3, -2), value=1),
    rotate(41, ",expand=1,filter=nearest", expand=True, filter="nearest"),
    *(warp(SHEAR, f",border={name}", border=name) for name in ref.BORDERS),
    Case("shear=12,-7", CV, ref.shear(12, -7), 1),
    Case(
        "translate=2.25,-7.5,filter=cubic",
        CV,
        ref.warp((1, 0, 2.25, 0, 1, -7.5), filter="cubic"),
        1,
    ),
    warp((5, 1, 0, -2, 7, 3), ",size=70x200,inverse=1", size=(70, 200), inverse=True),
    warp((3, 0, -4, 0, 2.5, 1), ",filter=cubic,value=1", filter="cubic", value=1),
    # A position that is halfway between two 32nds may be rounded to either.
    warp(TILT, large=True, share=1e-5),
    warp(TILT, ",filter=nearest,border=reflect", share=1e-5, filter="nearest", border="reflect"),
    warp(TILT, ",filter=cubic,size=301x99", filter="cubic", size=(301, 99)),
    remap((FIELD + 1) * np.float32([321.7, 239.3]), large=True),
    remap(FIELD * 9.1, filter="nearest", border="wrap"),
    remap(FIELD, type="normalized", filter="cubic", value=1),
    remap(FIELD * 7, type="relative", border="reflect"),
]


def conv(weights, arguments="", large=False, **options):
    height, width = np.shape(weights)
    pipeline = f"conv={width}x{height},{':'.join(map(str, np.ravel(weights)))}{arguments}"
    return Case(pipeline, CV, ref.conv(weights, **options), 1, large=large)


def derivative(pipeline, reference, size=3, **options):
    """Its error grows with the sum of its |weights|, which is under 4 to the size."""
    return Case(pipeline, CV, reference, absolute=1e-6 * 4 ** max(size - 1, 2), **options)


def bilateral(size, color, space, border="reflect101", **options):
    pipeline = f"bilateral={size},{color},{space},border={border}"
    return Case(pipeline, CV, ref.bilateral(size, color, space, border), 1, **options)


def sharpness(factor, **options):
    function = ref.on_color(ref.torchvision(tv.adjust_sharpness, factor))
    return Case(f"sharpness={factor}", TV, function, 1, **options)


STENCILS = [
    conv([[-0.1, -0.2, 0.1], [-0.3, 1.9, -0.2], [0.1, -0.2, -0.1]], large=True),
    conv(np.arange(-11, 14).reshape(5, 5) / 25, ",border=wrap", border="wrap"),
    conv(
        [[0.5, 0.25, 0, -1], [1, 0.125, 0, 0.2]],
        ",border=constant,value=1",
        border="constant",
        value=1,
    ),
    derivative("sobel", ref.gradient_magnitude(3), large=True),
    derivative("sobel=size=5", ref.gradient_magnitude(5), 5),
    *(
        derivative(f"sobel={dx},{dy},{size}", ref.derivative(cv2.Sobel, dx, dy, ksize=size), size)
        for dx, dy, size in [(1, 0, 3), (0, 2, 1), (1, 3, 5), (2, 1, 7)]
    ),
    *(
        derivative(f"laplacian={size}", ref.derivative(cv2.Laplacian, ksize=size), size)
        for size in (1, 3, 7)
    ),
    sharpness(2.3, large=True),
    sharpness(0),
    bilateral(5, 50, 3, types=U8, large=True),
    bilateral(9, 12, 75, "replicate", types=U8),
    bilateral(7, 0.3, 2, types=("f4",)),
]

MORPHOLOGY = [
    morphology("erode=3", cv2.MORPH_ERODE, (3, 3), large=True),
    morphology("erode=9x6,shape=ellipse", cv2.MORPH_ERODE, (9, 6), shape=cv2.MORPH_ELLIPSE),
    morphology("erode=2x4,iterations=3", cv2.MORPH_ERODE, (2, 4), iterations=3),
    morphology("erode=5,value=0", cv2.MORPH_ERODE, (5, 5), borderValue=0),
    morphology("dilate=9", cv2.MORPH_DILATE, (9, 9), large=True),
    morphology("dilate=101x15", cv2.MORPH_DILATE, (101, 15)),
    morphology(
        "dilate=4x5,shape=cross,iterations=2",
        cv2.MORPH_DILATE,
        (4, 5),
        shape=cv2.MORPH_CROSS,
        iterations=2,
    ),
    morphology(
        "dilate=3x2,element=1:0:0:0:0:1,border=reflect",
        cv2.MORPH_DILATE,
        None,
        element=[[1, 0, 0], [0, 0, 1]],
        borderType=cv2.BORDER_REFLECT,
    ),
    morphology("open=5,shape=ellipse", cv2.MORPH_OPEN, (5, 5), shape=cv2.MORPH_ELLIPSE),
    morphology("close=3,iterations=2", cv2.MORPH_CLOSE, (3, 3), iterations=2),
    morphology("gradient=3", cv2.MORPH_GRADIENT, (3, 3), large=True),
    morphology("tophat=4x2", cv2.MORPH_TOPHAT, (4, 2)),
    morphology(
        "blackhat=7,border=replicate", cv2.MORPH_BLACKHAT, (7, 7), borderType=cv2.BORDER_REPLICATE
    ),
]

LOGO, MATTE = picture(700, 130, 4, seed=1), picture(700, 130, 1, seed=2)
COMPOSITE = [
    Case(
        f"composite={side_file('logo', LOGO)},x=3,y=-20",
        NUMPY,
        ref.composite(LOGO, LOGO[..., 3:], 3, -20),
        1,
        large=True,
    ),
    Case(
        f"composite={side_file('top', LOGO[..., :3])},mask={side_file('matte', MATTE)},x=-90,y=2",
        NUMPY,
        ref.composite(LOGO, MATTE, -90, 2),
        1,
    ),
]

CASES = GEOMETRY + WARPS + COLOR + SPACES + LEVELS + FILTERS + STENCILS + MORPHOLOGY + COMPOSITE
