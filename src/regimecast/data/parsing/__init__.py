"""From a table of cells to dates and numbers."""
