"""One module per file format, each to and from the core values."""
