"""What a kernel must be, as compiled for gfx942. Each rule returns what is wrong, or None."""

import re
from collections.abc import Callable, Collection
from math import ceil

from code_object import Kernel

# A compute unit, with the steps in which it hands things out.
SIMDS, LANES, MOST_WAVES = 4, 64, 8
LDS_BYTES, LDS_STEP = 64 << 10, 512
VECTOR_REGISTERS, VECTOR_STEP = 512, 8
SCALAR_REGISTERS, SCALAR_STEP = 800, 16

# Those that call add_products(), which on NVIDIA is dp2a.
SUMMING_PRODUCTS = (
    r"resample<unsigned char, unsigned char, \d>",
    r"warp_tile<unsigned char, [134]>",
    r"warp_affine<\d>",
    r"gather_bytes<\d>",
    r"jpeg_to_planes<[34]>",
    r"weigh_channels",
    r"(to|from)_nv12",
    r"\w+::dot",
)
PERMUTING = (r"(point_bytes|look_up_chunks)<\d>", r"small_window<.*>", r"paint", r"\w+::permute")
# Their only divisions of floats are meant to be the fast ones.
DIVIDING_FAST = (
    r"(point_bytes|look_up_chunks)<\d>",
    r"resample<unsigned char, .*>",
    r"filter_small<.*>",
    r"small_window<.*>",
    r"pad",
    r"\w+::division.*",
)


def is_among(kernel: Kernel, patterns: Collection[str]) -> bool:
    return any(re.fullmatch(pattern, kernel.name) for pattern in patterns)


def waves_a_simd(kernel: Kernel) -> float:
    """Only whole blocks count: half of one that would fit does not run."""

    def fitting(whole: int, each: int, step: int) -> int:
        return whole // (ceil(max(each, 1) / step) * step)

    by_registers = min(
        MOST_WAVES,
        fitting(VECTOR_REGISTERS, kernel.vector_registers, VECTOR_STEP),
        fitting(SCALAR_REGISTERS, kernel.scalar_registers, SCALAR_STEP),
    )
    block_waves = ceil(kernel.threads / LANES)
    blocks = min(
        by_registers * SIMDS // block_waves, fitting(LDS_BYTES, kernel.lds_bytes, LDS_STEP)
    )
    return blocks * block_waves / SIMDS


def waves(kernel: Kernel) -> str | None:
    least = 4 if kernel.is_common else 2
    if waves_a_simd(kernel) >= least:
        return None
    return (
        f"has {waves_a_simd(kernel):g} waves a SIMD and needs {least}: {kernel.threads} threads,"
        f" {kernel.lds_bytes} bytes of LDS, {kernel.vector_registers} vector registers"
    )


def scratch(kernel: Kernel) -> str | None:
    return "uses scratch memory" if kernel.scratch_bytes or kernel.has_dynamic_stack else None


def flat(kernel: Kernel) -> str | None:
    count = kernel.count("flat_")
    return f"has {count} flat loads or stores; see kernels/hip/hints.h" if count else None


def dot(kernel: Kernel) -> str | None:
    is_missing = is_among(kernel, SUMMING_PRODUCTS) and not kernel.count("v_dot")
    return "has no dot instruction" if is_missing else None


def permute(kernel: Kernel) -> str | None:
    is_missing = is_among(kernel, PERMUTING) and not kernel.count("v_perm_b32")
    return "has no permute instruction" if is_missing else None


def division(kernel: Kernel) -> str | None:
    is_full = is_among(kernel, DIVIDING_FAST) and kernel.count("v_div_fixup_f32")
    return "has a full division where a fast one is meant" if is_full else None


def faults(kernel: Kernel, target: str) -> dict[str, str]:
    """By the name of the rule. Other targets are held to those that are the same everywhere."""
    rules: list[Callable[[Kernel], str | None]] = [scratch, flat, permute, division]
    if target == "gfx942":
        rules += [dot, waves]
    return {rule.__name__: fault for rule in rules if (fault := rule(kernel))}
