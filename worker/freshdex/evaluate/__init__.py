"""`freshdex eval`: compare chunkers by what they retrieve for the user's own questions."""
