"""Names are resolved by a stub, and only 127.0.0.1 can be connected to, whatever the guard does."""

import select
import socket
import socketserver
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from ipaddress import IPv4Address, IPv6Address, ip_address

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given, settings
from hypothesis import strategies as st

from app.infra.errors import InvalidInputError
from app.infra.outbound import check_url, client, outbound_client
from app.infra.outbound.addresses import is_public
from app.infra.settings import Settings
from tests.receiver import Receiver

PUBLIC = "93.184.216.34"
INTERNAL_NETWORKS = ["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"]
INTERNAL_NETWORKS += ["172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15"]
INTERNAL_NETWORKS += ["224.0.0.0/3"]


class Network:
    def __init__(self):
        # Each look-up of a name takes the next of its answers.
        self.answers = {}
        self.dialled = []

    def getaddrinfo(self, host, port, **_):
        if host != "127.0.0.1" and not self.answers.get(host):
            raise socket.gaierror
        addresses = self.answers[host].pop(0) if host in self.answers else [host]
        return [(None, None, None, "", (address, port)) for address in addresses]

    def create_connection(self, address, timeout, **_):
        self.dialled.append(address[0])
        if address[0] != "127.0.0.1":
            raise ConnectionRefusedError
        connection = socket.socket()
        connection.connect(address)
        return connection


@pytest.fixture(autouse=True)
def network(monkeypatch):
    network = Network()
    monkeypatch.setattr(socket, "getaddrinfo", network.getaddrinfo)
    monkeypatch.setattr(socket, "create_connection", network.create_connection)
    return network


def post(url, hosts=(), **options):
    with outbound_client(Settings(outbound_hosts=list(hosts)), **options) as http:
        return http.post(url)


@settings(derandomize=True, deadline=None)
@given(st.one_of(*(st.ip_addresses(network=network) for network in INTERNAL_NETWORKS)))
def test_an_internal_address_is_not_public_however_ipv6_wraps_it(address):
    prefixes = ("::", "::ffff:", "::ffff:0:", "64:ff9b::", "64:ff9b:1::")
    wrapped = [IPv6Address(f"{prefix}{address}") for prefix in prefixes]
    six_to_four = IPv6Address(0x2002 << 112 | int(address) << 80 | 1)
    teredo = IPv6Address(0x2001 << 112 | int(IPv4Address(PUBLIC)) << 64 | ~int(address) % 2**32)

    assert six_to_four.sixtofour == teredo.teredo[1] == address
    assert not any(map(is_public, [address, *wrapped, six_to_four, teredo]))


def test_only_global_unicast_is_public():
    public = [PUBLIC, "172.32.0.1", "2606:2800:220:1::1", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"]
    others = ["::", "::1", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1", "2001:db8::1"]

    assert [text for text in public + others if is_public(ip_address(text))] == public


@pytest.mark.parametrize(
    ("code", "urls"),
    [
        ("address_not_allowed", ["http://127.0.0.1", "https://10.0.0.5:8443/a", "http://[::1]/"]),
        ("address_not_allowed", ["http://LocalHost./", "http://a.localhost", "http://0/"]),
        ("address_not_allowed", ["http://127.1", "http://2130706433", "http://0x7f.1"]),
        ("address_not_allowed", ["http://[::ffff:192.168.0.1]", "http://[fe80::1%25eth0]"]),
        ("invalid_url", ["", "a.example/hook", "ftp://a.example", "file:///a", "https://"]),
        ("invalid_url", ["https://u:p@a.example", "https://a.example:0", "http://a.example:70000"]),
        ("invalid_url", ["http://a b.example", "http://a..example", "http://xn--/", "http://[a"]),
        ("invalid_url", ["http://a.example/\n", "http://a.example/\ud800", "http://a.example:b"]),
    ],
)
def test_what_is_plainly_wrong_is_refused_without_a_look_up(code, urls):
    for url in urls:
        with pytest.raises(InvalidInputError) as refused:
            check_url(url, Settings())
        assert refused.value.code == code, url


def test_names_and_listed_addresses_pass_the_quick_check():
    listed = Settings(outbound_hosts="localhost, 10.2.0.0/16, [::1]")
    hosts = ["sis.example", "学校.example", PUBLIC, "localhost:8000", "10.2.3.4", "[::1]:80"]

    for host in hosts:
        check_url(f"https://{host}/hook?token=a", listed)
    with pytest.raises(InvalidInputError, match="SCORECAST_OUTBOUND_HOSTS"):
        check_url("https://10.3.0.1/", listed)


@pytest.mark.parametrize("address", ["127.0.0.1", "10.0.0.5", "::ffff:127.0.0.1", "fe80::1"])
def test_a_name_that_leads_inside_is_refused_before_any_connection(network, address):
    network.answers["hook.example"] = [[address]]

    with Receiver() as receiver, pytest.raises(InvalidInputError, match="not a public address"):
        post(f"http://hook.example:{receiver.port}/", hosts=["other.example", "10.9.0.0/16"])

    assert network.dialled == []


def test_only_the_address_that_was_checked_is_dialled(network):
    network.answers["hook.example"] = [["127.0.0.1", PUBLIC], ["127.0.0.1"]]

    with Receiver() as receiver, pytest.raises(httpx.ConnectError):
        post(f"http://hook.example:{receiver.port}/")

    assert network.dialled == [PUBLIC]


@pytest.mark.parametrize("entry", ["Hook.Example", "127.0.0.1", "127.0.0.0/8"])
def test_a_listed_host_is_called_at_the_first_address_that_answers(network, entry):
    network.answers["hook.example"] = [[PUBLIC, "127.0.0.1"]]

    with Receiver() as receiver:
        assert post(f"http://hook.example:{receiver.port}/", [entry]).status_code == 204

    assert receiver.calls[0].headers["host"] == f"hook.example:{receiver.port}"


def test_redirects_and_proxy_variables_are_ignored(monkeypatch):
    with Receiver() as other:
        redirect = f"HTTP/1.0 307 Moved\r\nLocation: {other.url}\r\n\r\n".encode()
        for variable in ("http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{other.port}")
        for variable in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(variable, raising=False)
        with Receiver(lambda call: [redirect]) as receiver:
            assert post(receiver.url, ["127.0.0.1"]).status_code == 307

    assert other.calls == []


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nSlow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_an_answer_that_trickles_in_runs_out_of_time(start):
    def trickle(call):
        yield start
        for _ in range(200):
            receiver.closing.wait(0.02)
            yield b"a"

    with Receiver(trickle) as receiver, pytest.raises(httpx.TimeoutException):
        post(receiver.url, ["127.0.0.1"], seconds=0.3)


def self_signed(name, file):
    key, today = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1)
        .not_valid_before(today - timedelta(days=1))
        .not_valid_after(today + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    return file


def test_tls_is_verified_against_the_name(network, monkeypatch, tmp_path):
    certificate = self_signed("hook.example", tmp_path / "hook.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    network.answers = {"hook.example": [["127.0.0.1"]] * 2, "other.example": [["127.0.0.1"]]}
    monkeypatch.setattr(client, "_tls_context", client._tls_context.__wrapped__)

    with Receiver(tls=tls) as receiver:
        with pytest.raises(httpx.ConnectError, match=r"self.signed"):
            post(f"https://hook.example:{receiver.port}/", ["127.0.0.1"])
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert post(f"https://hook.example:{receiver.port}/", ["127.0.0.1"]).is_success
        public = httpx.create_ssl_context(trust_env=False).cert_store_stats()["x509"]
        assert client._tls_context().cert_store_stats()["x509"] == public + 1
        with pytest.raises(httpx.ConnectError, match="mismatch"):
            post(f"https://other.example:{receiver.port}/", ["127.0.0.1"])


class Proxy(socketserver.ThreadingTCPServer):
    """Whatever place it is asked for, it tunnels to the one receiver."""

    daemon_threads = True

    def __init__(self, receiver):
        self.asked = asked = []

        class Handler(BaseHTTPRequestHandler):
            def do_CONNECT(self):
                asked.append(self.path)
                is_known = self.headers["Proxy-Authorization"] == "Basic YW5uOnBAc3M="
                self.wfile.write(b"HTTP/1.1 %d Answer\r\n\r\n" % (200 if is_known else 407))
                with socket.socket() as onward:
                    onward.connect(receiver.server_address)
                    other = {onward: self.connection, self.connection: onward}
                    while data := (end := select.select(other, [], [])[0][0]).recv(65536):
                        other[end].sendall(data)

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


def test_a_proxy_is_asked_only_for_addresses_that_were_checked(network, monkeypatch, tmp_path):
    certificate = self_signed("hook.example", tmp_path / "hook.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setattr(client, "_tls_context", client._tls_context.__wrapped__)
    network.answers = {"hook.example": [[PUBLIC], ["10.0.0.5"], [PUBLIC], *[["127.0.0.1"]] * 2]}

    with Receiver(tls=tls) as receiver, Proxy(receiver) as proxy:

        def call(login="ann:p%40ss", port=443, **fields):
            address = f"http://{login}@127.0.0.1:{proxy.server_address[1]}"
            with outbound_client(Settings(outbound_proxy=address, **fields)) as http:
                return http.post(f"https://hook.example:{port}/").is_success

        assert call()
        with pytest.raises(InvalidInputError):
            call()
        with pytest.raises(httpx.ConnectError, match="answered 407"):
            call("ann:wrong")
        assert call(outbound_hosts="hook.example")
        assert call(
            port=receiver.port, outbound_hosts="hook.example", outbound_proxy_bypass="127.0.0.0/8"
        )
        proxy.shutdown()

    assert proxy.asked == [f"{PUBLIC}:443", f"{PUBLIC}:443", "hook.example:443"]
    assert set(network.dialled) == {"127.0.0.1"}
