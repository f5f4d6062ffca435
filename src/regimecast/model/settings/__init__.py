"""The fields that describe a model, and the sections that they are made of."""
