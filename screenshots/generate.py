"""Writes the pictures in this folder from the real app: `make screenshots`, or name the modules to run.

To add pictures, add a module that defines `async def shoot(camera)`.
"""

import asyncio
import os
import sys
from importlib import import_module
from pathlib import Path

from camera import Camera

HERE = Path(__file__).parent


def main():
    for name in ("NO_COLOR", "COLORFGBG", "AGENTTOP_THEME"):
        os.environ.pop(name, None)
    modules = sorted({path.stem for path in HERE.glob("*.py")} - {"generate", "camera"})
    for name in sys.argv[1:] or modules:
        asyncio.run(import_module(name).shoot(Camera(HERE)))


if __name__ == "__main__":
    main()
