"""Sources of instances."""
