"""Learning a site's venues from its tracks, and simulating crowds that flow through them."""
