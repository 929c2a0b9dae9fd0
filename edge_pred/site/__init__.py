"""What is known of a place: its venues, and their file."""
