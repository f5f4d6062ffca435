"""From cells of text or numbers to dates and times."""
