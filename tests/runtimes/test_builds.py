"""Two builds of one version, made from real drivers."""

import json
import shutil

import pytest

from farm.model.errors import FarmError
from farm.runtimes.builds import name_builds
from farm.workers.child import Child
from farm.workers.discovery import _subgroup_size, quick_offers
from tests.support.command import farm, farm_json
from tests.support.drivers import mesa22, rebuilt, swiftshader
from tests.support.effort import thorough

RUN = ("run", "--case", "rank3_end_past_dim", "--budget", "0.01")


@pytest.fixture(autouse=True)
def mesa_is_the_machines_own(monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", str(mesa22()))


def offer_of(icd):
    with Child() as child:
        [offer] = quick_offers(child, icd)
    return offer


@thorough
def test_a_patched_build_that_runs_first_stays_apart_from_the_machines_own(tmp_path):
    runs = [farm_json(*RUN, *icd) for icd in (["--icd", rebuilt(mesa22(), tmp_path)], [])]
    patched, own = (run["results"][0]["adapter"] for run in runs)
    assert patched["id"].startswith(own["id"] + "-") and patched["driver"].startswith(own["driver"] + " build ")
    ranking = farm_json("compare", *(run["run"] for run in runs), "--by", "driver")
    assert {each["name"] for each in ranking["standings"]} == {own["driver"], patched["driver"]}
    assert farm("metrics").stdout.count("farm_case_duration_seconds{") == 2
    assert len(farm_json("history")["histories"]) == 2


def test_the_machines_own_library_is_one_build_however_it_is_named(tmp_path, monkeypatch):
    manifest = json.loads(mesa22().read_text())
    manifest["ICD"]["library_path"] = "libvulkan_lvp.so"
    (tmp_path / "bare.json").write_text(json.dumps(manifest))
    named = offer_of(tmp_path / "bare.json").adapter
    monkeypatch.delenv("VK_DRIVER_FILES")
    with Child() as child:
        assert named.build and named in [offer.adapter for offer in quick_offers(child, None)]


def test_ids_depend_neither_on_order_nor_later_on_company(tmp_path, farm_home):
    icds = [
        swiftshader(),
        rebuilt(swiftshader(), tmp_path / "a"),
        shutil.copytree(tmp_path / "a", tmp_path / "b") / "icd.json",
    ]
    unnamed = []
    for icd in icds:
        unnamed.append(offer_of(icd))
        shutil.rmtree(farm_home)

    def ids(offers):
        return {offer.icd: offer.adapter.id for offer in name_builds(offers)}

    forwards = ids(unnamed)
    shutil.rmtree(farm_home)
    assert ids(unnamed[::-1]) == forwards and len(set(forwards.values())) == 3
    assert forwards[str(swiftshader())].endswith("/cpu/vulkan/swiftshader-driver")
    assert all(ids([offer]).items() <= forwards.items() for offer in unnamed)


def test_a_driver_without_a_version_gets_one_that_follows_its_library(tmp_path):
    icd = rebuilt(swiftshader(), tmp_path, b"first")
    first = offer_of(icd)
    assert first.adapter.id.endswith("/swiftshader-driver") and first.adapter.lasting_driver == "SwiftShader driver"
    assert first.adapter.driver.startswith("SwiftShader driver 5.")
    later = [offer_of(rebuilt(swiftshader(), tmp_path, patch)).adapter for patch in (b"second", b"third")]
    for field in ("id", "driver", "lasting_driver"):
        assert len({getattr(each, field) for each in (first.adapter, *later)}) == 3
    with Child() as child, pytest.raises(FarmError, match="has its driver changed"):
        child.call(_subgroup_size, first, timeout_s=120)
    assert offer_of(rebuilt(swiftshader(), tmp_path, b"first")) == first
