"""Ways to play trials. They differ only in how they find the next trial that might be a mistake."""
