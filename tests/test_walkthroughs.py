"""Follows each walkthrough. Its `sh` blocks run as written, and must print the words of the output that it quotes."""

import re
import subprocess
from contextlib import ExitStack

from farm.verdicts.comparison import VERDICTS
from tests.support.drivers import mesa22, mesa26
from tests.support.farms import wait_for
from tests.support.guests import accept_invitation, phone
from tests.support.manual import WALKTHROUGHS, environment, fences, run_in
from tests.support.models import write_model
from tests.support.namespaces import network

PAGES = {page.stem: page for page in WALKTHROUGHS}


def words(text):
    """Numbers, units, ids and verdicts differ from run to run."""
    return set(re.findall(r"\b[A-Za-z]{3,}\b", text)) - set(VERDICTS)


def steps(name):
    """Each block of commands, with the output that is quoted for it."""
    found = []
    for language, text in fences(PAGES[name]):
        if language == "sh":
            found.append([text, ""])
        elif language == "text":
            found[-1][1] = text
    return found


def follow(steps, folder, prefix=(), **env):
    printed = ""
    for commands, quoted in steps:
        output = run_in(folder, *prefix, "bash", "-euo", "pipefail", "-c", commands, **env)
        assert words(quoted) <= words(output), output
        printed += output
    return printed


def test_every_walkthrough_is_followed_here():
    assert sorted(PAGES) == ["invite-a-phone", "qualify-a-driver", "time-a-model", "your-shader"]


def test_your_shader(tmp_path):
    printed = follow(steps("your-shader"), tmp_path)
    assert printed.count("got inf") == 1 and "The exit code is 1" in printed


def test_qualify_a_driver(tmp_path):
    follow(steps("qualify-a-driver"), tmp_path, OLD=str(mesa22()), NEW=str(mesa26()))
    report = (tmp_path / "drivers.html").read_text()
    assert "Mesa 22." in report and "Mesa 26." in report


def test_time_a_model(tmp_path):
    """A small graph with the same open sizes stands in for the download."""
    weights = f"float[8,8] w = {{{', '.join(['1'] * 64)}}}"
    graph = (
        f"(float[batch_size,sequence_length,8] x) => (float[?,?,?] y) <{weights}> {{ p = MatMul(x, w) y = Add(p, x) }}"
    )
    write_model(tmp_path / "model.onnx", graph)
    follow(steps("time-a-model"), tmp_path)
    assert "sequence_length=16" in (tmp_path / "model.html").read_text()


def test_invite_a_phone(tmp_path):
    (serve, _), invite, *measure = steps("invite-a-phone")
    log = tmp_path / "head.log"
    with ExitStack() as stack:
        here, away = stack.enter_context(network(2))
        command, env = [*here.prefix, "bash", "-c", f"exec {serve}"], environment(ADDRESS=here.ip)
        head = subprocess.Popen(command, env=env, stdout=stack.enter_context(log.open("w")), stderr=subprocess.STDOUT)
        stack.callback(head.wait)
        stack.callback(head.terminate)
        wait_for(lambda: "Serving at" in log.read_text(), explain=log.read_text)

        link = re.search(r"https://\S+#\S+", follow([invite], tmp_path, here.prefix))[0]
        page = stack.enter_context(phone(tmp_path / "phone", away)).pages[0]
        accept_invitation(page, link, "My phone")
        wait_for(lambda: "guest-my-phone" in follow([("farm adapters", "")], tmp_path, here.prefix))

        follow(measure, tmp_path, here.prefix)
        assert "My phone" in (tmp_path / "phone.html").read_text()
