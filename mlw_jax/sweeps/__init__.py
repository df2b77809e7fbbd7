"""Many runs at once, and tables of their results."""
