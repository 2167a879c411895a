"""Draws the output of `farm peers --json`: `python -m benchmarks.peer_chart PEERS.json CHART.png`. Needs Chromium."""

import json
import shutil
from pathlib import Path

import plotly.graph_objects as go
import typer
from playwright.sync_api import sync_playwright

from farm.model.peer import NATIVE_PEERS

_SIZE = {"width": 1000, "height": 520}


def main(peers: Path, chart: Path) -> None:
    document = json.loads(peers.read_text(encoding="utf-8"))
    ours = {(each["op"], each["case"]): each for each in document["results"] if each["headline"] and each["roof_us"]}
    series: dict[str, dict[tuple[str, str], float]] = {"ONNX Runtime WebGPU": {}, "best of PyTorch and CuPy": {}}
    for each in document["peers"]:
        key = (each["op"], each["case"])
        if each["median_us"] and key in ours:
            times = series["best of PyTorch and CuPy" if each["peer"] in NATIVE_PEERS else "ONNX Runtime WebGPU"]
            times[key] = min(each["median_us"], times.get(key, each["median_us"]))
    series["farm"] = {key: each["median_us"] for key, each in ours.items()}

    figure = go.Figure()
    for (name, times), colour in zip(series.items(), ("#999999", "#e69f00", "#0072b2"), strict=True):
        traffic = [ours[key]["traffic_bytes"] for key in times]
        ratios = [time / ours[key]["roof_us"] for key, time in times.items()]
        figure.add_scatter(x=traffic, y=ratios, name=name, mode="markers", marker={"color": colour, "size": 8})
    figure.add_hline(y=1, line={"dash": "dot", "width": 1})
    figure.update_xaxes(type="log", title="bytes that the case must move", exponentformat="SI", dtick=1)
    figure.update_yaxes(type="log", title="time over the roof (lower is better)", dtick=1)
    title = f"Each case on an {next(iter(ours.values()))['adapter']['device']}"
    figure.update_layout(template="simple_white", title=title, legend={"x": 0.02, "y": 0.98}, margin={"t": 60}, **_SIZE)

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page(offline=True)
        page.set_content(figure.to_html(include_plotlyjs=True, config={"staticPlot": True}))
        page.locator(".plotly-graph-div").screenshot(path=chart)


if __name__ == "__main__":
    typer.run(main)
