"""What each instrumentation library calls things. These modules are tables: a new dialect is new rows."""
