"""Settings: one typed table a stage, and the loader that validates them once."""
