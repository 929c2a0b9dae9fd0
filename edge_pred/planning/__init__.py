"""Forecasts in the forms that planners take."""
