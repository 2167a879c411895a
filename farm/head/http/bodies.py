"""Reading a request's body, up to a limit."""

import io

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request

from farm.client.protocol import MAX_IMPORT_BYTES, MAX_REQUEST_BYTES, PREFIX

MAX_FORM_BYTES = 4 << 10


def check_length(request: HTTPConnection, length: int) -> None:
    path = request.scope["path"]
    limit = MAX_IMPORT_BYTES if path == f"{PREFIX}/import" else MAX_REQUEST_BYTES if is_api(path) else MAX_FORM_BYTES
    if length > limit:
        raise HTTPException(413, f"the request is too large: this route takes up to {limit:,} bytes")


async def read_body(request: Request) -> bytes:
    """A chunked body states no length, so it is counted as it comes."""
    body = io.BytesIO()
    async for piece in request.stream():
        check_length(request, body.tell() + len(piece))
        body.write(piece)
    return body.getvalue()


def is_api(path: str) -> bool:
    return path.startswith("/api/")
