"""Verify, time and compare WebGPU kernels on every adapter."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from farm.api import (
        Comparison,
        FarmError,
        History,
        InputError,
        Measurements,
        Result,
        ab,
        compare,
        history,
        load,
        run,
        submit,
        tune,
    )

__all__ = [
    "Comparison",
    "FarmError",
    "History",
    "InputError",
    "Measurements",
    "Result",
    "ab",
    "compare",
    "history",
    "load",
    "run",
    "submit",
    "tune",
]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Every command imports this package, and the API takes most of a second to load.
    if name not in __all__:
        raise AttributeError(f"module 'farm' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("farm.api"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
