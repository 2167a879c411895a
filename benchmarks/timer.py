"""The farm's copy roof beside a CUDA copy with the same traffic: `python -m benchmarks.timer`. Needs PyTorch."""

import statistics

import typer

from benchmarks.shared import best_offer
from farm.measure.measurer import Measurer
from farm.measure.peers.cuda import open_library, time_cold
from farm.measure.timers import PlannedRound
from farm.runtimes.runtime import Launch
from farm.workers.card_lock import hold_card


def main(mebibytes: int = 512) -> None:
    nbytes = mebibytes << 20
    offer = best_offer()
    measurer = Measurer(offer, dict[str, bytes]().__getitem__)
    library = open_library("torch", offer.adapter)
    source = library.module.rand(nbytes // 4, device="cuda")
    sink = library.module.empty_like(source)
    with hold_card(offer):
        with measurer.stopwatch.paced():
            measurer.stopwatch.await_full_speed()
            with measurer.roofs.copies.load(nbytes, nbytes) as roof:
                ours = statistics.median(
                    measurer.stopwatch.sample([PlannedRound(lambda: Launch(roof.compute_pass), 15)])[0]
                )
        theirs = statistics.median(time_cold(library, lambda: sink.copy_(source)).samples_us)
    print(f"{offer.adapter.device}, {offer.adapter.driver}: a cold copy of {mebibytes} MiB")
    for name, microseconds in (("farm", ours), ("CUDA", theirs)):
        print(f"{name}: {microseconds:.1f} µs, {2 * nbytes / microseconds / 1e6:.2f} TB/s")
    print(f"farm / CUDA: {ours / theirs:.3f}")


if __name__ == "__main__":
    typer.run(main)
