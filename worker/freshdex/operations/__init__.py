"""What a user can ask for. The commands and the HTTP API call these, and add no logic."""
