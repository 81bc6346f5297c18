"""LIBSVM's files: data, models and scaling ranges. Nothing here imports pandas or scikit-learn."""
