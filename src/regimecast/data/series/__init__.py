"""A series once it is read: its cadence, findings and transforms."""
