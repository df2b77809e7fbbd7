"""Online learners: pure transitions `state, x, y -> state, mistake`."""
