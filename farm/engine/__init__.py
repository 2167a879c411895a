"""From a request to jobs; the coordinator, its queue and its rules for faults."""

import logging

# Silent unless the program asks for logs, as `farm serve` does.
logging.getLogger(__name__).addHandler(logging.NullHandler())
