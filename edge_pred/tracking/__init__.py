"""Detections to histories: association, re-identification, outliers, resets and health."""
