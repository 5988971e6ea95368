"""The kernels of an AMD code object, as its compiler describes them."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Kernel:
    name: str
    threads: int
    lds_bytes: int
    scratch_bytes: int
    has_dynamic_stack: bool
    vector_registers: int
    scalar_registers: int
    instructions: Counter[str]
    is_common: bool = False  # a preset or the JPEG decoder launches it

    def count(self, prefix: str) -> int:
        return sum(n for name, n in self.instructions.items() if name.startswith(prefix))


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def short_name(signature: str) -> str:
    """'void halve<3>(job_list)' is 'halve<3>'."""
    return signature.removeprefix("void ").partition("(")[0]


def read_instructions(llvm: Path, code: Path) -> dict[str, Counter[str]]:
    _, *parts = re.split(r"(?m)^\w+ <(\w+)>:$", output_of(llvm / "llvm-objdump", "-d", code))
    return {
        symbol: Counter(re.findall(r"(?m)^\t(\w+)", text))
        for symbol, text in zip(parts[::2], parts[1::2], strict=True)
    }


def read_kernels(llvm: Path, code: Path) -> list[Kernel]:
    instructions = read_instructions(llvm, code)
    notes = output_of(llvm / "llvm-readelf", "--notes", code)
    kernels = []
    for record in re.split(r"(?m)^  - (?=\.)", notes)[1:]:
        fields = dict(re.findall(r"(?m)^    \.(\w+): +(\S+)$", record))
        symbol = fields["symbol"].removesuffix(".kd")
        kernels.append(
            Kernel(
                name=short_name(output_of(llvm / "llvm-cxxfilt", symbol)),
                threads=int(fields["max_flat_workgroup_size"]),
                lds_bytes=int(fields["group_segment_fixed_size"]),
                scratch_bytes=int(fields["private_segment_fixed_size"]),
                has_dynamic_stack=fields["uses_dynamic_stack"] == "true",
                vector_registers=int(fields["vgpr_count"]),
                scalar_registers=int(fields["sgpr_count"]),
                instructions=instructions[symbol],
            )
        )
    return kernels
