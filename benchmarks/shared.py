"""How a benchmark runs a `farm` command, or finds the adapter that one would use."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from farm.engine.assignment import preference
from farm.model.adapter import Offer
from farm.runtimes.choice import start_runtime

FARM = (sys.executable, "-m", "farm")


def run_document(*arguments: str | Path) -> dict[str, Any]:
    """What a command that makes a run prints with --json. If it gives no result, it has said why, and this exits."""
    done = subprocess.run([*FARM, *arguments, "--json"], stdout=subprocess.PIPE)
    document: dict[str, Any] = json.loads(done.stdout or "{}")
    if not document.get("results"):
        raise SystemExit(done.returncode or 1)
    return document


def best_offer(runtime: str = "wgpu", icd: str | None = None) -> Offer:
    offer = min(start_runtime(icd, False, runtime).offers("here", {}), key=preference)
    if offer.unusable:
        raise SystemExit(offer.unusable)
    return offer
