"""The routes and their OpenAPI document, who may use them, and what they say to bad requests."""

import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import jsonschema
import pytest

from farm import __version__
from farm.client.remote import RemoteFarm
from farm.engine.tensors import tensor_folder
from farm.model.errors import InputError, UnknownRun
from farm.model.schedule import Finding
from farm.store.findings import replace_findings
from tests.support.command import farm, farm_json
from tests.support.guests import stored_guest
from tests.support.results import adapter
from tests.support.served import READ_ONLY, SESSION, TOKEN, released_store, served

RUN = "fcd4ee8f9798"
ODD_VALUES = [
    "",
    " ",
    "-1",
    "0",
    "1e999",
    "nan",
    "9" * 30,
    "9" * 5000,
    "\0",
    "%",
    "[",
    "é\U0010ffff",
    "latest~" + "9" * 30,
]
ODD_VALUES += ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1e300", "'; --", "a=b=c", "x" * 5000]


@pytest.fixture
def head(tmp_path, caplog):
    with served(released_store(tmp_path / "head")) as head:
        yield head
    assert not [record for record in caplog.get_records("call") if record.exc_info]


@pytest.fixture
def http(head):
    with head.http() as http:
        yield http


def operations(http):
    paths = http.get("/openapi.json").json()["paths"]
    return [(m.upper(), p.removeprefix("/api/v1"), about) for p in paths for m, about in paths[p].items()]


def filled(path, **values):
    return path.format(**{"run": RUN, "name": "nightly", "session": SESSION, **values})


def test_every_route_answers_as_the_document_says(head, http):
    document, described = http.get("/openapi.json").json(), {(m, p): about for m, p, about in operations(http)}
    assert document["components"]["securitySchemes"] == {"token": {"type": "http", "scheme": "bearer"}}
    unused = set(described)

    def check(content, value):
        jsonschema.validate(value, {**content["application/json"]["schema"], "components": document["components"]})

    def ask(method, path, body=None, status=None, values=None, **query):
        about, response = (
            described[method, path],
            http.request(method, filled(path, **values or {}), json=body, params=query),
        )
        assert response.status_code == status if status else response.is_success, response.text
        assert response.headers["Farm-Version"] == __version__
        assert set(query) <= {parameter["name"] for parameter in about.get("parameters", [])}
        if body is not None:
            check(about["requestBody"]["content"], body)
        unused.discard((method, path))
        content = about["responses"][str(response.status_code)].get("content", {})
        media_type = response.headers.get("Content-Type", "").partition(";")[0]
        assert [each.partition(";")[0] for each in content] == [media_type] * bool(media_type)
        if media_type == "application/json":
            check(content, response.json())
            return response.json()
        return response.content

    archive = ask("GET", "/export", run=RUN)
    jobs = [packed["job"] for packed in archive["runs"][0]["adapters"][0]["jobs"]]
    assert ask("POST", "/blobs/missing", {"hashes": [*archive["blobs"], "0" * 32]}) == {"hashes": ["0" * 32]}
    ask("POST", "/blobs", {"blobs": archive["blobs"]}, 204)
    assert ask("GET", "/blobs", hash=list(archive["blobs"])) == {"blobs": archive["blobs"]}
    ask("POST", "/runs", {"jobs": jobs}, 503)
    ask("POST", "/winners", {"jobs": jobs})

    offered = archive["runs"][0]["adapters"][0]["adapter"]
    offer = {"adapter": {**offered, "host": "m"}, "capabilities": {}, "lock": "lock", "unusable": "it is made up"}
    machine = {"name": "m", "instance": "1", "node": "0" * 56, "offers": [offer]}
    ask("POST", "/sessions/{session}/heartbeat", machine)
    ask("POST", "/sessions/{session}/heartbeat", {**machine, "instance": "2"}, 409)
    ask("POST", "/sessions/{session}/heartbeat", machine, 410, {"session": "earlier"})
    ask("POST", "/sessions/{session}/leave", machine)
    assert ask("GET", "/adapters")
    ask("DELETE", "/machines", name="m")

    ask("DELETE", "/invitations", id=ask("POST", "/invitations", {"max_guests": 1}, 201)["id"])
    guest = stored_guest(head.farm.store).adapter.host
    assert ask("POST", "/guests/trust", id=guest)["trusted"]
    assert [each["id"] for each in ask("GET", "/guests")["guests"]] == [guest]
    ask("DELETE", "/guests", id=guest)

    replace_findings(head.farm.store, "nightly", [Finding(kind="wrong", op="Op", case="c", adapter=adapter())])
    assert [(each["schedule"], each["kind"]) for each in ask("GET", "/findings")] == [("nightly", "wrong")]
    new = {"name": "n", "cron": "0 2 * * *", "request": {}, "submission": {"jobs": jobs}}
    assert ask("POST", "/schedules", new, 201)["copied"]
    for action in ("pause", "resume", "run-now"):
        ask("POST", "/schedules/{name}/" + action)
    assert ask("POST", "/baselines", {"run": "latest"})["run"] == RUN
    for path in ("/head", "/runs", "/runs/{run}", "/history", "/baselines", "/schedules", "/schedules/{name}"):
        assert ask("GET", path)
    for path in ("/metrics", "/metrics/history", "/backup"):
        assert ask("GET", path)
    for path in ("/compare", "/ranking", "/report", "/export.csv"):
        assert ask("GET", path, run=RUN)
    assert ask("GET", "/runs/{run}/results", samples=True)[0]["samples"]
    assert ask("GET", "/runs/{run}/export") == {**archive, "farm_export": 1}
    ask("POST", "/runs/{run}/resume", {"save_tensors": False})
    ask("POST", "/runs/{run}/cancel")

    tensor_folder(head.farm.store, RUN).mkdir(parents=True)
    (tensor_folder(head.farm.store, RUN) / "a.npz").write_bytes(b"tensor")
    assert ask("GET", "/runs/{run}/tensors") == ["a.npz"]
    assert ask("GET", "/runs/{run}/tensors/{name}", values={"name": "a.npz"}) == b"tensor"
    ask("DELETE", "/runs/{run}/tensors")
    ask("GET", "/runs/{run}/tensors/{name}", None, 404, {"name": "a.npz"})

    ask("DELETE", "/schedules/{name}")
    ask("DELETE", "/runs", run=RUN, with_baselines=True)
    ask("GET", "/runs/{run}", status=400)
    assert ask("POST", "/import", archive) == [{"run": RUN, "outcome": "added"}]
    assert not unused
    assert not list(head.farm.store.path.with_name(".downloads").iterdir())


def test_the_read_only_token_reads_and_nothing_else(head, http):
    with head.http(READ_ONLY) as reader, head.http(None) as stranger, head.http(TOKEN[:-1]) as guesser:
        for method, path, _ in operations(http):
            assert {client.request(method, filled(path)).status_code for client in (stranger, guesser)} == {401}
            response = reader.request(method, filled(path))
            if method == "GET":
                assert response.status_code not in (401, 403) and TOKEN.encode() not in response.content
            else:
                assert response.status_code == 403 and "read-only" in response.json()["error"]
        assert stranger.get("/runs", params={"token": TOKEN}).status_code == 401
        for path in ("/healthz", "/metrics", "/openapi.json"):
            assert stranger.get(head.url + path).status_code == stranger.head(head.url + path).status_code == 200
        assert {stranger.get(head.url + path).status_code for path in ("/docs", "/redoc")} == {404}


def test_commands_print_and_use_the_read_only_token(head, tmp_path):
    full = head.env(tmp_path)
    assert farm("token", env=full).stdout == f"{TOKEN}\n"
    assert farm("token", "--read-only", env=full).stdout == f"{READ_ONLY}\n"
    reader = head.env(tmp_path, READ_ONLY)
    assert farm_json("show", env=reader)["run"] == RUN
    for command in (["token"], ["baseline", "accept", RUN], ["join", head.url], ["serve", "--port", 0]):
        assert "read-only" in farm(*command, env=reader, expect=2).stderr
    assert "refused the token" in farm("token", "--read-only", env=head.env(tmp_path, "0" * 64), expect=2).stderr


def test_a_token_can_be_printed_before_the_head_first_starts(farm_home):
    printed = farm("token", "--read-only").stdout.strip()
    full = (farm_home / "token").read_text().strip()
    with served(farm_home / "farm.sqlite", token=full) as head, head.http(printed) as http:
        assert full not in printed and http.get("/runs").json() == []


def test_what_the_first_release_took_is_still_taken(http):
    for query in ("limit=many", "limit=-1", "limit=", f"limit={10**30}", "unknown=1"):
        assert len(http.get(f"/runs?{query}").json()) == 1
    assert http.get("/runs?limit=0").json() == []
    assert http.post("/runs/latest/resume").json()["run"] == RUN
    as_curl_sends = {"Content-Type": "application/x-www-form-urlencoded"}
    assert http.post("/blobs/missing", content='{"hashes": []}', headers=as_curl_sends).json() == {"hashes": []}
    answers = [http.get("/nonesuch"), http.put("/runs"), http.delete("/machines"), http.post("/runs", content="{")]
    assert [(each.status_code, list(each.json())) for each in answers] == [(n, ["error"]) for n in (404, 405, 400, 400)]


def test_no_value_in_a_path_a_query_or_a_body_makes_the_head_fail(head, http):
    usual = {"run": RUN, "hash": "0" * 32, "name": "m"}
    for method, path, about in operations(http):
        parameters = about.get("parameters", [])
        query = {
            each["name"]: usual[each["name"]] for each in parameters if each["in"] == "query" and each["name"] in usual
        }
        for each in parameters:
            for value in ODD_VALUES:
                if each["in"] == "query":
                    response = http.request(method, filled(path), params={**query, each["name"]: value})
                else:
                    escaped = "".join(f"%{byte:02x}" for byte in value.encode()) + ".npz" * ("tensors/" in path)
                    response = http.request(method, filled(path, **{each["name"]: escaped}), params=query)
                assert response.status_code < 500, (method, path, each["name"], value[:40], response.text)
                assert response.is_success or response.json()["error"]
        for body in (b"\xff", b"[" * 100_000, b"null", b'{"run": "\\ud800"}', b'{"jobs": [%b1]}' % (b"1," * 50_000)):
            if "requestBody" in about:
                assert http.request(method, filled(path), content=body).status_code == 400


@pytest.mark.parametrize("table", ["runs", "results", "jobs", "run_adapters", "schedules"])
def test_a_damaged_row_is_explained_wherever_it_is_read(head, http, table):
    with closing(sqlite3.connect(head.farm.store.path)) as database, database:
        column = (
            "request"
            if "request" in [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            else "document"
        )
        database.execute(f"UPDATE {table} SET {column} = '[1]'")
    paths = [f"/api/v1{filled(path)}" for method, path, _ in operations(http) if method == "GET"]
    paths += ["/", f"/runs/{RUN}", "/compare", "/metrics"]
    answers = [
        http.get(head.url + path, params={"run": RUN} if re.search("compare|rank|port", path) else {}) for path in paths
    ]
    assert 500 not in {each.status_code for each in answers}
    assert any(each.status_code == 503 and "damaged" in each.json()["error"] for each in answers)


def test_the_client_keeps_the_kind_of_an_error(head):
    with RemoteFarm(head.url, TOKEN) as remote:
        for run in ("nonesuch", "..", "a/b", "a?b#c", "latest~1"):
            with pytest.raises(UnknownRun):
                remote.results(run)
        with pytest.raises(InputError, match="fewer runs"):
            remote.export_runs([RUN] * 5000)
        with pytest.raises(InputError, match="own store"):
            remote.backup(head.farm.store.path)


def test_the_client_loads_nothing_heavy():
    heavy = "{'fastapi', 'uvicorn', 'ray', 'scipy', 'plotly', 'numpy', 'wgpu'}"
    subprocess.run(
        [sys.executable, "-c", f"import sys, farm.client.remote; assert not {heavy} & set(sys.modules)"], check=True
    )
