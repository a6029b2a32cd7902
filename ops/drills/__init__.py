"""Bounded drills on real Redis, PostgreSQL and worker processes. See docs/drills.md."""
