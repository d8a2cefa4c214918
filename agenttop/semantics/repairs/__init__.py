"""Small passes that correct what frameworks record misleadingly. `semantics.interpret` runs them in order."""
