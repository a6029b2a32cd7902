"""What keeps the steps running: threads in one process, or Celery workers and a scheduler."""
