"""Many series, each kept current in a run folder of its own."""
