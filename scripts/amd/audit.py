"""Holds the kernels of one AMD target to rules.py, and the rules to tests/amd/probes.hip."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import rules
from code_object import Kernel, read_kernels, short_name


def as_launched(kernels: list[Kernel], launches: set[str]) -> list[Kernel]:
    """Gives each kernel that was launched the threads and the dynamic LDS of its worst launch."""
    compiled = {kernel.name: kernel for kernel in kernels}
    worst = dict(compiled)
    for line in launches:
        threads, dynamic_lds, signature = line.split("\t")
        kernel = compiled[short_name(signature)]
        lds_bytes = kernel.lds_bytes + int(dynamic_lds)
        launched = replace(kernel, threads=int(threads), lds_bytes=lds_bytes, is_common=True)
        worst[kernel.name] = min(
            launched, worst[kernel.name], key=lambda k: (not k.is_common, rules.waves_a_simd(k))
        )
    return list(worst.values())


def check(kernels: list[Kernel], target: str) -> Iterator[str]:
    for kernel in kernels:
        faults = rules.faults(kernel, target)
        if not kernel.name.startswith("slow::"):
            yield from (f"{kernel.name} {fault}" for fault in faults.values())
        elif target == "gfx942":
            rule = kernel.name.removeprefix("slow::").partition("_")[0]
            if list(faults) != [rule]:
                yield f"{kernel.name} should break the rule '{rule}', and breaks {list(faults)}"
    for pattern in rules.SUMMING_PRODUCTS + rules.PERMUTING + rules.DIVIDING_FAST:
        if not any(rules.is_among(kernel, [pattern]) for kernel in kernels):
            yield f"rules.py names {pattern}, and there is no such kernel"


def report_waves(kernels: list[Kernel], table: Path) -> None:
    lines = ["waves\tcommon\tthreads\tLDS\tregisters\tkernel"]
    lines += [
        f"{rules.waves_a_simd(k):g}\t{'yes' if k.is_common else 'no'}\t{k.threads}"
        f"\t{k.lds_bytes}\t{k.vector_registers}\t{k.name}"
        for k in kernels
    ]
    table.write_text("\n".join(lines) + "\n")
    for waves, count in sorted(Counter(map(rules.waves_a_simd, kernels)).items()):
        print(f"    {count:3} with {waves:g} waves a SIMD")
    print(f"    {sum(k.is_common for k in kernels):3} that the presets and the decoder use")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llvm", type=Path, help="the folder of LLVM's programs")
    parser.add_argument("folder", type=Path, help="of code objects, named for their target")
    parser.add_argument("logs", type=Path, nargs="+", help="of the presets' launches")
    options = parser.parse_args()

    target = options.folder.name
    codes = sorted(options.folder.glob("*.co"))
    kernels = as_launched(
        [kernel for code in codes for kernel in read_kernels(options.llvm, code)],
        {line for log in options.logs for line in log.read_text().splitlines()},
    )
    faults = list(check(kernels, target))
    for fault in faults:
        print(f"{target}: {fault}", file=sys.stderr)

    own = [kernel for kernel in kernels if not kernel.name.startswith(("fast::", "slow::"))]
    print(f"{target}: {len(own)} kernels, {len(faults)} faults")
    if target == "gfx942":
        report_waves(own, options.folder / "waves.tsv")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
