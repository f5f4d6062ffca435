"""What is written to disk, and reading it back."""
