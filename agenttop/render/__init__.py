"""Results to text, Markdown, JSON and exports."""
