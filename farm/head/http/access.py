"""What a request may do, judged from its headers alone."""

import hmac
from enum import IntEnum

from starlette.requests import HTTPConnection
from starlette.types import Scope

from farm.client.token import derived_secret, read_only_token


class Access(IntEnum):
    NONE = 0
    READ = 1
    FULL = 2


class Keys:
    """The head's token, and the secrets that follow from it and so outlast a restart."""

    def __init__(self, token: str) -> None:
        self._tokens = {token: Access.FULL, read_only_token(token): Access.READ}
        # Browsers share cookies among the ports of a host, which may have several heads.
        self.cookie_name = f"farm-{derived_secret(token, 'cookie name')[:8]}"
        self.cookie = derived_secret(token, "cookie")

    def access_of(self, token: str) -> Access:
        return next((access for known, access in self._tokens.items() if _same(token, known)), Access.NONE)

    def access(self, scope: Scope) -> Access:
        request = HTTPConnection(scope)
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.access_of(token)
        return Access.READ if _same(request.cookies.get(self.cookie_name, ""), self.cookie) else Access.NONE


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
