"""Files: reading data."""
