"""Starts each timed launch from poison, so that no kernel finds its answer from the launch before."""

from farm.measure.expectations import NAN_POISON
from farm.runtimes.loaded import fill_between_guards
from farm.runtimes.runtime import Launch


class Poisoner:
    """It checks no output. A Sentry does that as well."""

    def around(self, launch: Launch, *, zero_state: bool, dry: bool) -> Launch:
        """With the untimed commands of each launch. `dry` says that the timer takes dry batches too."""
        program = launch.timed.program
        words = dict.fromkeys([*program.outputs, *program.scratch], NAN_POISON)
        words |= dict.fromkeys(program.state if zero_state else (), 0)
        return launch._replace(before=[fill_between_guards(launch.timed, name, word) for name, word in words.items()])
