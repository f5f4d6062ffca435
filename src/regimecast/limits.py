"""The sizes that regimecast accepts. Past them it refuses at once."""

MAX_FILE_BYTES = 256 * 1024 * 1024
MAX_OBSERVATIONS = 2_000_000
MAX_REGIMES = 10
MAX_SYMBOLS = 100
MAX_HORIZON = 1000
