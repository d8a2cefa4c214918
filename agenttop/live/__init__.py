"""The fleet as it runs: a window of recent runs, the rules that watch it, and what is done when one fires."""
