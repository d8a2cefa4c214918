"""A conversation in words: each message once, although every prompt repeats the history."""
