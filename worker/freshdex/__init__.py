"""Freshdex keeps a Qdrant collection true to a set of approved web sources.

Nothing in this package is public: use the command line, the HTTP API or `freshdex_producers`.
"""

__version__ = "0.1.0"
