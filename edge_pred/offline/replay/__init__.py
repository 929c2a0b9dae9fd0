"""A recording, replayed into an MCAP file of the node's topics."""
