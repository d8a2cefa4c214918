"""Agents as they run. Other packages use `service`, and the types in `requests`, `snapshot`, `rows` and `alerts`."""
