"""Ground truth: plain NumPy/SciPy functions, one operator or close family a file."""
