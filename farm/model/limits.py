"""Limits on input, far above real use. Past one, input is refused before anything is allocated."""

MAX_FILE_BYTES = 32 << 20
# All of a file's references together. It is what a file of that size could spell out.
MAX_REFERENCED_VALUES = MAX_FILE_BYTES // 4
MAX_NESTING = 32
MAX_NAME_LENGTH = 200
MAX_FORMULA_LENGTH = 1000
MAX_TAGS = 100
MAX_TAG_VALUE_LENGTH = 2000
MAX_RANK = 32
# More than any card holds. A tensor under this that an adapter cannot hold is a skip there.
MAX_TENSOR_BYTES = 256 << 30
# Cases times configurations, for one adapter.
MAX_MATRIX_JOBS = 100_000
# Of a result's times in microseconds, its rates and its counts. Within these, sums, squares and ratios stay finite.
MIN_TIME_US = 1e-6
MAX_FIGURE = 1e15
