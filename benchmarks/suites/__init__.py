"""One module a suite: its docstring is the heading, and `rows(bench)` yields its measurements."""
