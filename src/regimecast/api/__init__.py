"""The public names: a thin layer that joins the others."""
