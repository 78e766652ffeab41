"""The ways in which an alert travels. Each is an ``[[alert]]`` table of the configuration."""

import getpass
import os
import re
import shlex
import socket
import tempfile
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec

from longpole._base.errors import LongpoleError
from longpole._features.monitor.alerts.message import Message
from longpole._process.child import run

TIMEOUT_SECONDS = 30


class _Channel(msgspec.Struct, frozen=True, tag_field="type", forbid_unknown_fields=True):
    """``deliver`` raises ``OSError`` or ``LongpoleError`` unless the message was taken.

    Relative paths start at its ``base``, since cron's working directory is not the user's.
    """


class Email(_Channel, tag="email", frozen=True):
    to: str | tuple[str, ...]
    sender: str | None = None
    server: str = "localhost"
    port: int | None = None
    security: Literal["none", "starttls", "tls"] = "none"
    user: str | None = None
    password_file: str | None = None

    def __post_init__(self) -> None:
        if not self.to or not all(address.strip() and address.isprintable() for address in self._recipients):
            raise ValueError('"to" needs at least one address')
        if bool(self.user) != bool(self.password_file):
            raise ValueError('"user" and "password_file" go together')
        if self.user and self.security == "none":
            raise ValueError('a password is never sent in the clear: set security = "starttls" or "tls"')

    @property
    def _recipients(self) -> tuple[str, ...]:
        return (self.to,) if isinstance(self.to, str) else self.to

    @property
    def address(self) -> str:
        return ", ".join(self._recipients)

    def __str__(self) -> str:
        return f"e-mail to {self.address}"

    def deliver(self, message: Message, base: Path) -> None:
        import smtplib
        import ssl
        from email.message import EmailMessage
        from email.utils import formatdate, make_msgid

        mail = EmailMessage()
        mail["From"] = self.sender or f"longpole <{getpass.getuser()}@{socket.gethostname()}>"
        mail["To"], mail["Subject"] = self.address, message.subject
        mail["Date"], mail["Message-ID"] = formatdate(localtime=True), make_msgid(domain=socket.gethostname())
        mail["Auto-Submitted"] = "auto-generated"
        mail.set_content(message.text, cte="quoted-printable")
        port = self.port or {"none": 25, "starttls": 587, "tls": 465}[self.security]
        place = (self.server, port, socket.gethostname())
        with (
            smtplib.SMTP_SSL(*place, timeout=TIMEOUT_SECONDS, context=ssl.create_default_context())
            if self.security == "tls"
            else smtplib.SMTP(*place, timeout=TIMEOUT_SECONDS)
        ) as server:
            if self.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if self.user and self.password_file:
                server.login(self.user, (base / Path(self.password_file).expanduser()).read_text().strip())
            server.send_message(mail)


class Webhook(_Channel, tag="webhook", frozen=True):
    url: str
    headers: dict[str, str] = {}

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError('"url" must begin with http:// or https://')
        if parts.username:
            raise ValueError('"url" cannot hold a password: use headers = { Authorization = "..." }')

    @property
    def address(self) -> str:
        return self.url

    def __str__(self) -> str:
        return f"webhook at {urlsplit(self.url).netloc}"  # the rest of such a URL is a secret

    def deliver(self, message: Message, base: Path) -> None:
        import http.client
        import urllib.request

        # Chat servers take <...> for markup, which can mention everyone.
        text = message.text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        body = msgspec.json.encode(msgspec.structs.replace(message, text=text))
        request = urllib.request.Request(self.url, body, {"Content-Type": "application/json", **self.headers})
        # It follows no redirect, which would drop the body and pass for a success.
        opener = urllib.request.OpenerDirector()
        for handler in (urllib.request.ProxyHandler, urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
            opener.add_handler(handler())
        try:
            with opener.open(request, timeout=TIMEOUT_SECONDS) as response:
                if response.status // 100 != 2:
                    raise LongpoleError(f"it answered {response.status} {response.reason}")
        except (http.client.HTTPException, ValueError) as error:
            raise LongpoleError(type(error).__name__) from error  # its text may quote the URL


class Command(_Channel, tag="command", frozen=True):
    command: str | tuple[str, ...]
    """A line for the shell, or a program and its arguments."""

    def __post_init__(self) -> None:
        if not self.address.strip():
            raise ValueError('"command" is empty')

    @property
    def address(self) -> str:
        return self.command if isinstance(self.command, str) else shlex.join(self.command)

    def __str__(self) -> str:
        program = re.match(
            r"\s*([^\s=]+)(?:\s|$)", self.address
        )  # what is assigned before it may be a secret
        return f"command {Path(program[1]).name}" if program else "command"

    def deliver(self, message: Message, base: Path) -> None:
        # The text comes from the store, and some versions of mail(1) run a line that begins with "~!".
        text = re.sub(r"(?m)^(?=\0*~)", " ", message.text)
        words = {"LONGPOLE_ALERT_SUBJECT": message.subject, "LONGPOLE_ALERT_TEXT": text}
        environment = os.environ | {name: text.replace("\0", "") for name, text in words.items()}
        # What the command leaves running would die of writing to a closed pipe.
        with tempfile.TemporaryFile() as output:
            argv, stdin = ["/bin/sh", "-c", self.address], msgspec.json.encode(message)
            options: dict[str, Any] = {"cwd": base, "env": environment, "stdout": output, "stderr": output}
            try:
                code = run(argv, TIMEOUT_SECONDS, stdin=stdin, **options).process.returncode
            except TimeoutError:
                raise LongpoleError(f"it did not end within {TIMEOUT_SECONDS} s") from None
            output.seek(0)
            if code:
                said = output.read().decode(errors="replace").strip()[-300:]
                raise LongpoleError(f"it exited with {code}{f': {said}' if said else ''}")


Channel = Email | Webhook | Command
