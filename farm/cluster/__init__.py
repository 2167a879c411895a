"""The coordinator and its actors: the only layer that imports Ray."""

import logging

# Silent unless the program asks for logs, as `farm serve` does.
logging.getLogger(__name__).addHandler(logging.NullHandler())
