"""The head's HTTP API."""

import hmac
import logging
from collections.abc import Iterable

from flask import Blueprint, Flask, Response, jsonify, request, send_from_directory
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException, Unauthorized

from farm import __version__
from farm.client.protocol import (
    MAX_REQUEST_BYTES,
    PREFIX,
    VERSION_HEADER,
    BlobNames,
    Blobs,
    HeadInfo,
    Jobs,
    Resumption,
)
from farm.engine.coordinator import Coordinator
from farm.engine.fleet import MustRejoin, NameTaken
from farm.engine.tensors import discard_tensors, saved_tensors, tensor_folder
from farm.engine.winners import stored_winners
from farm.model.base import content_hash
from farm.model.errors import FarmError, InputError
from farm.model.filters import RunFilter
from farm.model.fleet import Machine
from farm.model.job import Submission
from farm.store.blobs import add_blobs, missing_blobs
from farm.store.database import Store
from farm.store.results import load_results
from farm.store.runs import find_run
from farm.store.summaries import summarize_runs
from farm.store.transfer import pack_runs

log = logging.getLogger(__name__)

_STATUS_CODES: dict[type[FarmError], int] = {InputError: 400, NameTaken: 409, MustRejoin: 410, FarmError: 503}


def create_app(store: Store, coordinator: Coordinator, info: HeadInfo, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES

    @app.before_request
    def require_token() -> None:
        given = request.headers.get("Authorization", "")
        if request.path.startswith("/api/") and not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
            raise Unauthorized("the token is missing or wrong")

    @app.after_request
    def state_version(response: Response) -> Response:
        response.headers[VERSION_HEADER] = __version__
        return response

    app.add_url_rule("/healthz", "healthz", lambda: "ok\n")
    app.register_error_handler(Exception, _explain)
    for routes in (_blob_routes(store), _run_routes(store, coordinator), _fleet_routes(coordinator, info)):
        app.register_blueprint(routes, url_prefix=PREFIX)
    return app


def _blob_routes(store: Store) -> Blueprint:
    routes = Blueprint("blobs", __name__)

    @routes.post("/blobs/missing")
    def missing() -> Response:
        return _one(BlobNames(hashes=missing_blobs(store, BlobNames.model_validate_json(request.get_data()).hashes)))

    @routes.post("/blobs")
    def upload() -> ResponseReturnValue:
        blobs = {name: text.encode() for name, text in Blobs.model_validate_json(request.get_data()).blobs.items()}
        for name, content in blobs.items():
            if content_hash(content) != name:
                raise InputError(f"blob {name} does not match its hash")
        add_blobs(store, blobs.values())
        return "", 204

    return routes


def _run_routes(store: Store, coordinator: Coordinator) -> Blueprint:
    routes = Blueprint("runs", __name__)

    @routes.post("/runs")
    def submit() -> ResponseReturnValue:
        return _one(coordinator.submit(Submission.model_validate_json(request.get_data()))), 201

    @routes.get("/runs")
    def runs() -> Response:
        return _many(summarize_runs(store, RunFilter(limit=request.args.get("limit", type=int))))

    @routes.get("/runs/<reference>")
    def progress(reference: str) -> Response:
        return _one(coordinator.progress(reference))

    @routes.get("/runs/<reference>/results")
    def results(reference: str) -> Response:
        return _many(load_results(store, find_run(store, reference).run))

    @routes.post("/winners")
    def winners() -> Response:
        found = stored_winners(store, Jobs.model_validate_json(request.get_data()).jobs)
        return jsonify([[result.model_dump(mode="json") for result in results] for results in found])

    @routes.get("/runs/<reference>/export")
    def export(reference: str) -> Response:
        return _one(pack_runs(store, [reference]))

    @routes.post("/runs/<reference>/cancel")
    def cancel(reference: str) -> Response:
        return _one(coordinator.cancel(reference))

    @routes.post("/runs/<reference>/resume")
    def resume(reference: str) -> Response:
        resumption = Resumption.model_validate_json(request.get_data() or "{}")
        return _one(coordinator.resume(reference, save_tensors=resumption.save_tensors))

    @routes.get("/runs/<reference>/tensors")
    def tensors(reference: str) -> Response:
        return jsonify(saved_tensors(store, find_run(store, reference).run))

    @routes.get("/runs/<reference>/tensors/<path:name>")
    def tensor(reference: str, name: str) -> Response:
        return send_from_directory(tensor_folder(store, find_run(store, reference).run), name)

    @routes.delete("/runs/<reference>/tensors")
    def discard(reference: str) -> ResponseReturnValue:
        discard_tensors(store, find_run(store, reference).run)
        return "", 204

    return routes


def _fleet_routes(coordinator: Coordinator, info: HeadInfo) -> Blueprint:
    routes = Blueprint("fleet", __name__)

    @routes.get("/head")
    def head() -> Response:
        return _one(info)

    @routes.get("/adapters")
    def adapters() -> Response:
        return _many(coordinator.fleet.health())

    @routes.delete("/machines")
    def forget() -> ResponseReturnValue:
        coordinator.fleet.forget(request.args["name"])
        return "", 204

    @routes.post("/sessions/<session>/heartbeat")
    def heartbeat(session: str) -> Response:
        if session != info.session:
            raise MustRejoin("the head was restarted")
        machine = Machine.model_validate_json(request.get_data())
        coordinator.fleet.admit(machine)
        return jsonify(quarantined=coordinator.fleet.has_quarantine(machine.name))

    @routes.post("/sessions/<session>/leave")
    def leave(session: str) -> ResponseReturnValue:
        if session == info.session:
            coordinator.fleet.leave(Machine.model_validate_json(request.get_data()))
        return "", 204

    return routes


def _one(value: BaseModel) -> Response:
    return Response(value.model_dump_json(), mimetype="application/json")


def _many(values: Iterable[BaseModel]) -> Response:
    return Response(f"[{','.join(value.model_dump_json() for value in values)}]", mimetype="application/json")


def _explain(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        return jsonify(error=error.description), error.code or 500
    if isinstance(error, ValidationError):
        problems = [f"{'.'.join(map(str, each['loc'])) or 'body'}: {each['msg']}" for each in error.errors()[:5]]
        return jsonify(error=f"the request is not valid: {'; '.join(problems)}"), 400
    if isinstance(error, FarmError):
        return jsonify(error=str(error)), next(code for kind, code in _STATUS_CODES.items() if isinstance(error, kind))
    log.error("%s %r failed", request.method, request.path, exc_info=error)
    return jsonify(error="the head failed; its log says why"), 500
