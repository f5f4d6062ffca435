"""The largest sizes that regimecast accepts. It refuses anything larger at once."""

MAX_FILE_BYTES = 256 * 1024 * 1024
MAX_OBSERVATIONS = 2_000_000
MAX_REGIMES = 10
MAX_SYMBOLS = 100
MAX_HORIZON = 1000
MAX_JOINT_SERIES = 20
MAX_SEQUENCES = 200
MAX_STATES = 81  # regimes to the power of one more than the lags, in the mean form
MAX_PATH_STEPS = 25_000_000  # paths times steps times series, in one forecast
