"""The catalog: the source of truth, in SQL. Qdrant can be rebuilt from it alone."""
