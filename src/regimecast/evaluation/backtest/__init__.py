"""The point-in-time history of a series, and the scores of the forecasts made along it."""
