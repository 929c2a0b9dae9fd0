"""Histories to the networks' named inputs, and their paths back to the world."""
