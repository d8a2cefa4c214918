"""A trace without prompts, arguments, results, error messages or personal ids."""
