"""The price list keeps its own cache now; this goes once `cli.main` no longer calls it."""

from contextlib import nullcontext

prices_remembered = nullcontext
