"""Types, errors, settings, transforms and the forecast."""
