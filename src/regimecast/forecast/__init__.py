"""What comes next, and what the last forecasts missed."""
