"""What users can get wrong in an address, a port or a token."""

import socket

import pytest

from farm.client.protocol import head_url
from farm.client.token import create_token, read_token
from farm.head.network import port_range
from farm.model.errors import InputError
from tests.support.command import farm
from tests.support.farms import free_port


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("head", "http://head:8470"),
        ("10.0.0.1:9000", "http://10.0.0.1:9000"),
        ("http://head:8470/", "http://head:8470"),
        ("https://farm.example/gpu/", "https://farm.example/gpu"),
    ],
)
def test_addresses(written, url):
    assert head_url(written) == url


@pytest.mark.parametrize("written", ["", ":80", "head:port", "ray://head", "http://me:pw@head", "a b", "[", "a..b"])
def test_bad_addresses(written):
    with pytest.raises(InputError):
        head_url(written)


@pytest.mark.parametrize("written", ["9000", "9000-9005", "9100-9000", "10-100", "65530-65600", "a-b"])
def test_bad_port_ranges(written):
    with pytest.raises(InputError, match="--ray-ports"):
        port_range(written)


def test_a_token_is_made_once_and_a_loose_file_is_warned_of(tmp_path, caplog):
    path = tmp_path / "token"
    create_token(path)
    token = read_token(path)
    create_token(path)
    assert read_token(path) == token and not caplog.text
    path.chmod(0o644)
    assert read_token(path) == token and "chmod 600" in caplog.text and token not in caplog.text


@pytest.mark.parametrize("content", [b"", b"short", b"two lines of text\nin one file", b"\xff" * 40])
def test_bad_tokens(tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    with pytest.raises(InputError, match="a token is"):
        read_token(tmp_path / "token")


def test_a_missing_token_and_a_missing_head_are_explained(farm_home):
    address = f"127.0.0.1:{free_port()}"
    assert "--token-file" in farm("adapters", "--address", address, expect=2).stderr
    create_token(farm_home / "token")
    assert f"cannot reach a head at http://{address}" in farm("adapters", "--address", address, expect=3).stderr


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in farm("serve", "--port", taken.getsockname()[1], expect=2).stderr
