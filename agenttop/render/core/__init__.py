"""What every output is built from: documents, tables, and their writers."""
