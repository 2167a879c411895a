"""The certificate that a head makes for itself, and keeps in its home."""

import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import trustme
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256

from farm.model.errors import FarmError

# Apple's systems refuse a certificate that lasts more than 825 days.
LIFETIME = timedelta(days=800)
RENEWED_BEFORE = timedelta(days=60)


@dataclass(frozen=True)
class OwnCertificate:
    folder: Path

    @property
    def private(self) -> Path:
        """The key and the certificate, in one file that only its owner can read."""
        return self.folder / "private.pem"

    @property
    def authority(self) -> Path:
        """For others to trust. Its key is never kept, so it can vouch for no other site."""
        return self.folder / "authority.crt"

    @property
    def fingerprint(self) -> str:
        """As browsers show it."""
        return self._certificate().fingerprint(SHA256()).hex(":").upper()

    def keep_valid(self, addresses: list[str]) -> bool:
        """Whether a new one had to be made, for these addresses and this machine's names."""
        names = {name.lower() for name in (*addresses, socket.gethostname(), "localhost", "127.0.0.1") if _fits(name)}
        if self._is_good_for(names):
            return False
        now = datetime.now(UTC)
        authority = trustme.CA(organization_name="farm", organization_unit_name=f"Authority of {now:%F %T}")
        issued = authority.issue_cert(
            *sorted(names),
            organization_name="farm",
            organization_unit_name="Head",
            not_before=now - timedelta(days=1),
            not_after=now + LIFETIME,
        )
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self.private.unlink(missing_ok=True)
            self.authority.write_bytes(authority.cert_pem.bytes())
            self.private.touch(0o600)
            self.private.write_bytes(issued.private_key_and_cert_chain_pem.bytes())
        except OSError as error:
            raise FarmError(f"cannot keep a certificate in {self.folder}: {error.strerror}") from error
        return True

    def _is_good_for(self, names: set[str]) -> bool:
        with suppress(OSError, ValueError, x509.ExtensionNotFound):
            certificate = self._certificate()
            named = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            lasts = certificate.not_valid_after_utc > datetime.now(UTC) + RENEWED_BEFORE
            return lasts and self.authority.exists() and names <= {str(each.value) for each in named}
        return False

    def _certificate(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.private.read_bytes())


def _fits(name: str) -> bool:
    """A machine may have a name that no certificate can hold."""
    return bool(re.fullmatch(r"[a-z0-9]+([.-][a-z0-9]+)*", name, re.ASCII | re.IGNORECASE))
