"""Completion, by typing into real shells."""

import os
import pty
import select
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM

COMPLETION = Path(__file__).parent.parent / "completion"
SHELLS = {
    "bash": (["bash", "--norc", "-i"], f"source {COMPLETION}/roccv.bash"),
    "zsh": (["zsh", "-fi"], "bindkey -e; fpath=($PWD $fpath); autoload compinit; compinit -Du"),
}


def completed(shell, folder, typed):
    """The words of the line once the shell has completed it, which `printf` is made to show."""
    command, set_up = SHELLS[shell]
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    shutil.copy(COMPLETION / "roccv.zsh", folder / "_roccv")
    path = f"{Path(PROGRAM).resolve().parent}:{os.environ['PATH']}"
    ours, theirs = pty.openpty()
    environment = os.environ | {"PATH": path, "TERM": "xterm", "HISTFILE": "/dev/null"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(
        command, cwd=folder, env=environment, start_new_session=True, **streams
    ) as process:
        os.write(ours, f"{set_up}; echo RE''ADY\n".encode())
        shown = b""
        while b"READY" not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 4096)
        os.write(ours, f"roccv {typed}\x01printf '%s\\n' >words \nexit\n".encode())
        while process.poll() is None:
            if select.select([ours], [], [], 0.05)[0]:
                os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return (folder / "words").read_text().splitlines()[1:]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("expl\t", ["explain"]),
        ("ops hqr\t", ["ops", "hqresize"]),
        ("@imagenet-v\t", ["@imagenet-val"]),
        ("'resize=256|normali\t\x05", ["resize=256|normalize"]),
        ("copy --no-fu\t", ["copy", "--no-fuse"]),
        ("compare a --js\t", ["compare", "a", "--json"]),
        ("--seed 4 hqr\t", ["--seed", "4", "hqresize"]),
        ("copy norm\t", ["copy", "normandy.jpg"]),
    ],
)
def test_completes(tmp_path, shell, typed, words):
    (tmp_path / "normandy.jpg").touch()
    if shell == "zsh" and typed.startswith("'"):
        typed += "'"  # it leaves the quote open for the stage's arguments
    assert completed(shell, tmp_path, typed) == words
