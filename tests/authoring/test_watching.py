import queue
import subprocess
import sys
import threading

import pytest

from farm.cases.scaffold import create_operator
from farm.cli.watching import changes

pytestmark = pytest.mark.timeout(180)


def test_each_kind_of_save_is_seen(tmp_path):
    folder, _ = create_operator(tmp_path / "Mine")
    cases = tmp_path / "mine.cases"
    cases.write_text("0")
    saves = changes([folder, cases, None])
    next(saves)

    def seen(save):
        """Whether the watcher stays quiet until the save, and then yields."""
        saved = threading.Event()
        timer = threading.Timer(0.5, lambda: (saved.set(), save()))
        timer.start()
        next(saves)
        in_time = saved.is_set()
        timer.join()
        return in_time

    def save_by_renaming():
        (tmp_path / "draft").write_text("1")
        (tmp_path / "draft").replace(cases)

    for noise in (folder / ".op.py.swp", folder / "op.py~", tmp_path / "other.json"):
        noise.touch()
    assert seen(lambda: (folder / "mine.wgsl").write_text("// edited"))
    assert seen(save_by_renaming)
    assert seen(save_by_renaming)
    assert seen((tmp_path / "_lib").mkdir)
    assert seen((tmp_path / "_lib/shared.wgsl").touch)
    saves.close()


def test_run_watch_outlives_a_mistake(tmp_path):
    folder, _ = create_operator(tmp_path / "Mine")
    shader = folder / "mine.wgsl"
    good = shader.read_text()
    command = [sys.executable, "-m", "farm", "run", "--kernels", "Mine", "--case", "odd*", "--check-only", "--watch"]
    process = subprocess.Popen([*command, "--json"], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    lines = queue.Queue()
    threading.Thread(target=lambda: [lines.put(line) for line in process.stdout], daemon=True).start()

    def wait_for(text):
        while text.encode() not in lines.get(timeout=60):
            pass

    try:
        wait_for('"status": "ok"')
        shader.write_text(good.replace("ALPHA *", "BETA *"))
        wait_for("Mine/mine.wgsl:7")
        shader.write_text(good.replace("ALPHA *", "3 *"))
        wait_for('"status": "wrong"')
        shader.write_text(good)
        wait_for('"status": "ok"')
        assert process.poll() is None
    finally:
        process.kill()
        process.wait()
