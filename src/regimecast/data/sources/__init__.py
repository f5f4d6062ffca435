"""Where a series comes from: a file, a service or the caller's memory."""
