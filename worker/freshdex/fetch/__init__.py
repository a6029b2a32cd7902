"""Acquires one response. Approval, the host gate and redirects are the pipeline's business."""

from freshdex.fetch.fetcher import Fetcher, time_limit

__all__ = ["Fetcher", "time_limit"]
