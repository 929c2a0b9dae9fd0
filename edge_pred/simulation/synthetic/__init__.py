"""Made-up sites, crowds and trackers to train on. No figure here is fitted to a recording."""
