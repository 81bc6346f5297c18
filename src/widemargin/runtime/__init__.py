"""What compiled code stands on: Numba settings, vector instructions, threads and buffers."""
