"""How a run went step by step: its useful steps, repeats and loops."""
