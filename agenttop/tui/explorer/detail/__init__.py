"""The detail of the selected span or gap."""
