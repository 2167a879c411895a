"""A real head that serves HTTPS, with a certificate for a name and not for its address."""

import subprocess

import pytest

from farm.head.http.server import Tls
from farm.model.errors import InputError
from tests.support.command import farm, farm_json
from tests.support.drivers import mesa22
from tests.support.farms import Member, running, running_head
from tests.support.served import certificate


def test_those_who_trust_the_issuer_get_in_and_so_does_the_heads_own_home(tmp_path):
    issuer = certificate(tmp_path, "lab")
    cert, key = certificate(tmp_path, "localhost", issuer)
    trusting = {"SSL_CERT_FILE": str(issuer[0])}
    with running_head(tmp_path / "head", "--no-adapters", "--tls-cert", cert, "--tls-key", key) as head:
        assert f"Serving at https://{head.address}" in head.log
        assert "https://" in farm("runs", env=head.env, expect=3).stderr
        by_number = {**head.env, **trusting, "FARM_ADDRESS": f"https://{head.address}"}
        assert "mismatch" in farm("runs", env=by_number, expect=3).stderr

        head.address = f"https://{head.address.replace('127.0.0.1', 'localhost')}"
        by_name = {**head.env, "FARM_ADDRESS": head.address}
        assert "SSL_CERT_FILE" in farm("runs", env=by_name, expect=3).stderr
        with running(Member(head, "worker", mesa22(), env=trusting)):
            for env in ({**by_name, **trusting}, {"FARM_HOME": str(head.home)}):
                assert {each["host"] for each in farm_json("adapters", env=env)} == {"worker"}
    assert "Traceback" not in head.log


def test_bad_certificates_and_keys_are_explained(tmp_path):
    (cert, key), (_, other_key) = certificate(tmp_path), certificate(tmp_path, "other")
    locked = tmp_path / "locked.key"
    subprocess.run(["openssl", "pkey", "-in", key, "-aes128", "-passout", "pass:word", "-out", locked], check=True)
    for files, cause in {
        (tmp_path / "none", key): "none: cannot be read",
        (cert, tmp_path): "cannot be read",
        (key, cert): "holds no certificate",
        (cert, cert): "not a usable key",
        (cert, other_key): "mismatch",
        (cert, locked): "has a password",
    }.items():
        with pytest.raises(InputError, match=cause):
            Tls.load(*files)
    assert "both" in farm("serve", "--tls-cert", cert, expect=2).stderr
