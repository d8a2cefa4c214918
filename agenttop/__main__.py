"""Starts the command line."""

import signal


def main() -> None:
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
