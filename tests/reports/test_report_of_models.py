from tests.reports.test_report import GREEN, RED, rows, traces
from tests.support.browser import opened
from tests.support.command import farm
from tests.support.results import result, store_run, total


def test_models_and_the_roofline(tmp_path, store):
    peaks = {"gbps": 10, "gflops": {"float32": 100, "float16": 200}}
    product = result(on=RED, traffic_bytes=1000, flops=400_000, peaks=peaks, bound="compute")
    store_run(store, "run", [product, total(10, GREEN, missing=1), total(100, RED)])
    farm("report", "latest", "-o", tmp_path / "report.html")
    with opened(tmp_path / "report.html") as page:
        assert [(row[2], row[5], row[6]) for row in rows(page, "models")] == [
            ("100", "whole", "100%"),
            ("10", "PARTIAL", "75%"),
        ]
        assert [row[0] for row in rows(page, "uncovered")] == ["Rare"]
        assert traces(page, "roofline", "x") == [[5, 10, 800], [5, 20, 800], [400]]
        assert traces(page, "roofline", "y") == [[50, 100, 100], [50, 200, 200], [40]]
