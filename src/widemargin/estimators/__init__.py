"""scikit-learn's face: validation, formulations, multiclass and calibration."""
