"""One page that takes a team from a recording to a decision."""
