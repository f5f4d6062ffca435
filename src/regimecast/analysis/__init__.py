"""Results, and what makes and stores them."""
