"""From readings and a request to a `Problem`, with every open choice resolved."""
