"""The formats of other products, and flat lists of spans."""
