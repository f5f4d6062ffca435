"""A series once it is read, with its cadence, findings and transforms."""
