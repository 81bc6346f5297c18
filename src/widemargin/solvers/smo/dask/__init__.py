"""The backend for the workers of a Dask cluster."""
