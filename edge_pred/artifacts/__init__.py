"""The model folder: its manifest, INT8 ranges, reference outputs and radii."""
