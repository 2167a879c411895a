"""The farm's copy roof beside a CUDA copy with the same traffic: `python -m benchmarks.timer`. Needs PyTorch."""

import statistics

import typer

from farm.engine.assignment import preference
from farm.measure.peers.cuda import open_library, time_cold
from farm.measure.rig import Rig
from farm.runtimes.wgpu.adapters import find_adapters
from farm.runtimes.wgpu.timer import Launch, Round
from farm.workers.card_lock import hold_card


def main(mebibytes: int = 512) -> None:
    nbytes = mebibytes << 20
    offer = min((offer for offer, _ in find_adapters("here", {}, None, opengl=False)), key=preference)
    rig = Rig(offer, dict[str, bytes]().__getitem__)
    library = open_library("torch", offer.adapter)
    source = library.module.rand(nbytes // 4, device="cuda")
    sink = library.module.empty_like(source)
    with hold_card(offer):
        with rig.stopwatch.paced():
            rig.stopwatch.await_full_speed()
            with rig.roofs.load(nbytes, nbytes) as roof:
                ours = statistics.median(rig.stopwatch.sample([Round(lambda: Launch(roof), 15)])[0])
        theirs = statistics.median(time_cold(library, lambda: sink.copy_(source)).samples_us)
    print(f"{offer.adapter.device}, {offer.adapter.driver}: a cold copy of {mebibytes} MiB")
    for name, microseconds in (("farm", ours), ("CUDA", theirs)):
        print(f"{name}: {microseconds:.1f} µs, {2 * nbytes / microseconds / 1e6:.2f} TB/s")
    print(f"farm / CUDA: {ours / theirs:.3f}")


if __name__ == "__main__":
    typer.run(main)
