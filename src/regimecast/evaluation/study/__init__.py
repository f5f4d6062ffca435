"""What point-in-time regimes mean for assets, and for a rule that trades on them."""
