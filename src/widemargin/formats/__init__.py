"""Files: data, models, and LIBSVM's own."""
