"""Turns plain typed functions into routes, and into the OpenAPI document that describes them.

FastAPI would read a body with `json.loads` on the event loop, and validate all of it however wrong. So it is shown
the functions only for the document, and serves wrappers that leave it the path and the query.
"""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic.warnings import UnsupportedFieldAttributeWarning
from pydantic_core import to_json

from farm import __version__
from farm.client.protocol import ERROR_HEADER, PREFIX, UNKNOWN_RUN, Failure
from farm.head.http.bodies import read_body
from farm.head.http.pools import Pool, Pools
from farm.model.errors import InputError
from farm.model.parsing import parse_json

F = TypeVar("F", bound=Callable[..., Any])

# FastAPI causes this warning and silences it, but our models are built later, when they are first used.
warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)

JSON = "application/json"
_DESCRIPTION = """\
A `run` is an id, a unique prefix of one, `latest` or `latest~N`. The read-only token may use every GET route.
Each answer names the head's version in a `Farm-Version` header. Later releases may add fields to answers."""
_ERRORS = {
    400: f"A bad request. For an unknown run, the `{ERROR_HEADER}` header is `{UNKNOWN_RUN}`.",
    401: "The token is missing or wrong.",
    403: "The token is read-only.",
    413: "The body is too large.",
    503: "The farm cannot do it: no adapter matches, or the store cannot be read or written.",
}


@dataclass(frozen=True)
class Operation:
    """A function whose parameter `body`, if it has one, is the request's JSON."""

    method: str
    path: str
    function: Callable[..., Any]
    pool: Pool
    status: int
    media_type: str
    # The model of an answer that the function gives as bytes.
    model: type[BaseModel] | None
    errors: dict[int, str]

    def endpoint(self) -> Callable[..., Any]:
        parameters = dict(inspect.signature(self.function).parameters)
        body = parameters.pop("body", None)

        def answer(arguments: dict[str, Any], content: bytes) -> Response:
            if body:
                arguments["body"] = _parse(body.annotation, content)
            value = self.function(**arguments)
            if value is None:
                return Response(status_code=self.status)
            if isinstance(value, Response):
                return value
            return Response(
                value if isinstance(value, str | bytes) else _json(value), self.status, None, self.media_type
            )

        async def serve(request: Request, **arguments: Any) -> Response:
            content = await read_body(request) if body else b""
            return await self.pool.run(request, partial(answer, arguments, content))

        request = inspect.Parameter("request", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Request)
        serve.__signature__ = inspect.Signature([request, *parameters.values()])  # type: ignore[attr-defined]
        return serve

    def described(self) -> APIRoute:
        signature = inspect.signature(self.function)
        unused = {403: self.method == "GET", 413: "body" not in signature.parameters}
        errors = {status: text for status, text in {**_ERRORS, **self.errors}.items() if not unused.get(status)}
        responses: dict[int | str, Any] = {
            status: {"model": Failure, "description": errors[status]} for status in errors
        }
        is_json = self.media_type == JSON
        if not is_json:
            responses[self.status] = {"content": {self.media_type: {"schema": {"type": "string"}}}}
        # Also keeps FastAPI from describing its own 422, which is never sent.
        responses["default"] = {"model": Failure, "description": "Any other failure."}
        return APIRoute(
            PREFIX + self.path,
            self.function,
            methods=[self.method],
            operation_id=self.function.__name__,
            status_code=self.status,
            response_model=(self.model or signature.return_annotation) if is_json else None,
            responses=responses,
        )


class Api:
    def __init__(self, app: FastAPI, pools: Pools) -> None:
        self._app = app
        self.pools = pools
        self._operations: list[Operation] = []

    def route(
        self,
        method: str,
        path: str,
        *,
        pool: Pool | None = None,
        status: int = 200,
        media_type: str = JSON,
        model: type[BaseModel] | None = None,
        errors: dict[int, str] | None = None,
    ) -> Callable[[F], F]:
        def add(function: F) -> F:
            chosen = pool or (self.pools.reading if method == "GET" else self.pools.writing)
            code = 204 if inspect.signature(function).return_annotation is None else status
            operation = Operation(method, path, function, chosen, code, media_type, model, errors or {})
            self._operations.append(operation)
            self._app.add_api_route(PREFIX + path, operation.endpoint(), methods=[method])
            return function

        return add

    def document(self) -> bytes:
        routes = [operation.described() for operation in self._operations]
        document = get_openapi(title="farm", version=__version__, description=_DESCRIPTION, routes=routes)
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        for route, operation in zip(routes, self._operations, strict=True):
            if operation.media_type != JSON:
                del document["paths"][route.path_format][operation.method.lower()]["responses"]["200"]["content"][JSON]
        return to_json(document)


def _parse(kind: type[BaseModel], content: bytes) -> BaseModel:
    try:
        return parse_json(kind, content or b"{}")
    except InputError as error:
        raise InputError(f"the request is not valid: {error}") from None


def _json(value: object) -> bytes:
    """Item by item, because pydantic holds the interpreter for the whole of one call."""
    if isinstance(value, list):
        return b"[%s]" % b",".join(map(_json, value))
    return value.model_dump_json().encode() if isinstance(value, BaseModel) else to_json(value)
