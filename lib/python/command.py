#!python
"""The `roccv` that pip puts on PATH. It becomes the program in rocpycv's folder."""

import os
import signal
import sys
from importlib.machinery import PathFinder

# Importing the package would take longer than many jobs do.
package = PathFinder.find_spec("rocpycv")
if not (package and package.origin):
    sys.exit(f"roccv: {sys.executable} cannot find the package rocpycv")

# Python ignores these, and the program would inherit that.
for ignored in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(ignored, signal.SIG_DFL)
os.execv(os.path.join(os.path.dirname(package.origin), "roccv"), ["roccv", *sys.argv[1:]])
