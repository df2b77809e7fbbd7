"""What all the rest stands on: parts as pytrees, their contracts, checks, counts and the random stream."""
