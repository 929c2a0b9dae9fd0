"""What a predictor learns of its site, floor by floor, and where that is."""
