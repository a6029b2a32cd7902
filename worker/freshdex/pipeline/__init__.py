"""Where the stages meet: the three steps, the scheduler, the two runners and the operations."""
