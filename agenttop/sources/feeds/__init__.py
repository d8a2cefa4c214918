"""Live sources that go and get their spans."""
