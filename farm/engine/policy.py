"""How patient the coordinator is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    # How long a run waits for an adapter that is offline or quarantined before it is left `incomplete`.
    wait_s: float = 600
    # A machine that sends no heartbeat for this long is offline. Ray itself takes a minute to notice a cut link.
    offline_after_s: float = 20
    # More than the two attempts of one job, so that a bad job alone never quarantines an adapter.
    quarantine_after: int = 5
    # The pause before a quarantined adapter is probed. It doubles with each failed probe.
    first_probe_s: float = 10
    longest_probe_s: float = 900
    # For a worker to start, and again for it to open its device.
    start_timeout_s: float = 120
    # For another process to let go of the card. One that is stuck in the kernel's driver never does.
    card_wait_s: float = 900
    # An idle worker is stopped, which gives its GPU memory back.
    idle_s: float = 120
