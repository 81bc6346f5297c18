"""The backend for a GPU."""
