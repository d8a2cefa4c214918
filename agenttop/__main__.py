"""Starts the command line."""

import os
import signal
import sys


def main() -> None:
    # NumPy's threads would only spin on arrays as small as ours. `run` hands its environment on to the user's program.
    if "run" not in sys.argv[1:2]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Until the imports are done nothing could catch a Ctrl-C, so meanwhile it ends the process with no traceback.
    raises = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if raises:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from agenttop.cli import main as command_line

    if raises:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    command_line.main()


if __name__ == "__main__":
    main()
