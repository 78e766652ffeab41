"""Real events from a real store, sent to servers on this machine."""

import email
import email.policy
import http.server
import json
import random
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import longpole
import msgspec
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from longpole._features.monitor.alerts.channels import Channel
from longpole._features.monitor.alerts.send import send_alerts, send_test
from longpole._features.watch.run import watch_store
from longpole._store import Store
from store.entries import entry

KERNEL = 'ior "$(touch gotcha)" <!all>\nBcc: x'


def channel(**settings):
    return msgspec.convert(settings, Channel)


class Cluster:
    def __init__(self, path):
        self.store, self.day, self.noise = Store(path), 0, random.Random(0)

    def run(self, days, level, linux="6.1"):
        values = [self.noise.gauss(level, 1) for _ in range(days)]
        self.store.record(
            entry(day, value, KERNEL, environment={"linux": linux})
            for day, value in enumerate(values, self.day)
        )
        self.day += days

    def alert(self, *channels):
        events = watch_store(self.store).events
        return [sent.error for sent in send_alerts(self.store, events, channels, Path())]


@pytest.fixture
def slowed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    cluster = Cluster(tmp_path / "store")
    cluster.run(30, 100)
    cluster.run(8, 60, linux="6.2")
    return cluster


@pytest.fixture
def web():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.status = [], 200
        server.channel = channel(type="webhook", url=f"http://127.0.0.1:{server.server_port}/s3cret")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@contextmanager
def mail_server(**options):
    class Handler:
        async def handle_DATA(self, server, session, envelope):
            inbox.append(
                (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
            )
            return "250 OK"

    inbox = []
    with socket.socket() as held:  # bound, so that no other test is given the port meanwhile
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        server = Controller(Handler(), "127.0.0.1", port, ready_timeout=60, server_hostname="test", **options)
        server.start()
        try:
            yield port, inbox
        finally:
            server.stop()


def test_an_event_is_sent_once_and_a_later_one_again(slowed, web):
    assert slowed.alert(web.channel) == [None]
    for _ in range(10):
        slowed.run(2, 60, linux="6.2")
        assert slowed.alert(web.channel) == []
    slowed.run(20, 100)
    assert slowed.alert(web.channel) == []
    slowed.run(8, 60)
    assert slowed.alert(web.channel) == [None]
    first, second = web.bodies
    assert (first["event"]["time"][:10], second["event"]["time"][:10]) == ("2024-01-31", "2024-03-19")
    assert first["event"]["members"][0]["change_percent"] == pytest.approx(-40, abs=2)
    assert "linux: 6.1 -&gt; 6.2" in first["text"] and "<!all>" not in first["text"]


@pytest.mark.parametrize("status", [500, 302])
def test_a_failed_delivery_is_retried_even_after_the_recovery(slowed, web, status, tmp_path):
    log = channel(type="command", command="echo sent >> log")
    web.status = status
    failed, delivered = slowed.alert(web.channel, log)
    assert (str(status) in failed, delivered) == (True, None)
    slowed.run(20, 100)
    web.status = 204
    assert slowed.alert(web.channel, log) == [None]
    assert slowed.alert(web.channel, log) == []
    assert (tmp_path / "log").read_text() == "sent\n"
    assert "s3cret" not in repr(slowed.store.records("alert") + slowed.store.records("delivery"))


def test_a_command_gets_names_as_text(slowed, tmp_path):
    assert slowed.alert(channel(type="command", command='cat > in; echo "$LONGPOLE_ALERT_TEXT" > text')) == [
        None
    ]
    assert json.loads((tmp_path / "in").read_text())["event"]["members"][0]["subject"]["kernel"] == KERNEL
    assert "$(touch gotcha)" in (tmp_path / "text").read_text()
    assert not (tmp_path / "gotcha").exists()


def test_a_failing_command_is_quoted(slowed):
    assert slowed.alert(channel(type="command", command=["sh", "-c", "echo no; exit 4"])) == [
        "it exited with 4: no"
    ]


def test_an_email_says_what_changed_by_how_much_and_since_when(slowed):
    with mail_server() as (port, inbox):
        mail = channel(type="email", to=["a@example.org", "b@example.org"], server="127.0.0.1", port=port)
        assert slowed.alert(mail) == [None]
    ((recipients, message),) = inbox
    assert recipients == ["a@example.org", "b@example.org"]
    assert all(
        text in message.get_content() for text in ("write -", "% (step) since 2024-01-3", "6.1 -> 6.2")
    )


def test_a_password_goes_only_to_a_server_whose_certificate_is_trusted(tmp_path, monkeypatch, needs):
    needs("openssl")
    monkeypatch.chdir(tmp_path)
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain("cert", "key")
    (tmp_path / "password").write_text("open sesame\n")
    logins = []

    def authenticator(server, session, envelope, mechanism, login):
        logins.append(login.password)
        return AuthResult(success=True)

    with mail_server(tls_context=context, authenticator=authenticator) as (port, inbox):
        settings = {"security": "starttls", "user": "me", "password_file": "password"}
        mail = channel(type="email", to="a@example.org", server="127.0.0.1", port=port, **settings)
        assert "CERTIFICATE_VERIFY_FAILED" in send_test([mail], Path())[0].error
        monkeypatch.setenv("SSL_CERT_FILE", "cert")
        assert send_test([mail], Path())[0].error is None
    assert (logins, len(inbox)) == ([b"open sesame"], 1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (
            {"type": "email", "to": "a@example.org", "user": "me", "password_file": "p"},
            "never sent in the clear",
        ),
        ({"type": "webhook", "url": "example.org/hook"}, "must begin with http"),
        ({"type": "command", "command": []}, "is empty"),
    ],
)
def test_a_channel_that_cannot_work_is_refused(settings, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        channel(**settings)


def test_a_command_runs_beside_the_configuration_and_its_secret_is_not_shown(tmp_path):
    (config := tmp_path / "c.toml").write_text(
        'version = 1\n[[alert]]\ntype = "command"\ncommand = "TOKEN=secret cat > told"\n'
    )
    (sent,) = longpole.tick(config=config, test_alerts=True).alerts
    assert (sent.channel, sent.error) == ("command", None)
    assert "a test of alerts" in (tmp_path / "told").read_text()
