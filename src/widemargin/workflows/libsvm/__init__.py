"""The jobs of LIBSVM's three programs, on its own files."""
