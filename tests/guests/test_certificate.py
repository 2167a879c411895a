"""The certificate that a head makes. test_tabs.py shows it to a browser."""

from datetime import timedelta

from farm.head import certificate
from farm.head.certificate import OwnCertificate
from farm.head.http.server import Tls
from tests.support.command import farm
from tests.support.served import served


def test_it_is_kept_until_the_address_changes_or_its_end_is_near(tmp_path, monkeypatch):
    own = OwnCertificate(tmp_path / "tls")
    assert own.keep_valid(["10.0.0.1", "Lab.example", "not_a name"])
    first = own.fingerprint
    assert own.private.stat().st_mode & 0o777 == 0o600 and b"PRIVATE" not in own.authority.read_bytes()
    assert not own.keep_valid(["10.0.0.1", "Lab.example"]) and own.fingerprint == first
    monkeypatch.setattr(certificate, "LIFETIME", timedelta(days=5))
    assert own.keep_valid(["10.0.0.2"]) and own.fingerprint != first
    assert own.keep_valid(["10.0.0.2"])
    monkeypatch.undo()
    own.private.write_text("damaged")
    assert own.keep_valid(["10.0.0.2"]) and not own.keep_valid(["10.0.0.2"])


def test_a_client_needs_its_issuer(tmp_path):
    own = OwnCertificate(tmp_path / "tls")
    own.keep_valid([])
    with served(tmp_path / "farm.sqlite", tls=Tls.load(own.private, own.private)) as head:
        assert "SSL_CERT_FILE" in farm("runs", env=head.env(tmp_path), expect=3).stderr
        farm("runs", env={**head.env(tmp_path), "SSL_CERT_FILE": str(own.authority)})
