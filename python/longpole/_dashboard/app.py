"""The site over HTTP, for its owner alone: everyone on a login node can reach a loopback port."""

import re
import secrets

import flask
from werkzeug.exceptions import Forbidden, HTTPException

from longpole._base.errors import InputError, LongpoleError
from longpole._dashboard import addresses
from longpole._dashboard.site import ASSETS, Site
from longpole._dashboard.view import Document
from longpole._dashboard.views import compare

# Any port, because an ssh tunnel may use another. Any other name would be a stranger's, pointed at this host.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data: blob:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def create_app(site: Site, token: str, port: int) -> flask.Flask:
    app, request = flask.Flask(__name__, static_folder=None), flask.request
    cookie = f"longpole-{port}"  # browsers share a host's cookies among its ports

    def is_token(text: str | None) -> bool:
        return secrets.compare_digest((text or "").encode(errors="replace"), token.encode())

    @app.before_request
    def guard() -> flask.typing.ResponseReturnValue | None:
        if not _LOOPBACK.fullmatch(request.headers.get("Host", "")):
            raise Forbidden("This server answers only as localhost. From another machine, use an ssh tunnel.")
        offered = [request.args.get("token"), request.cookies.get(cookie)]
        offered += [request.authorization.token] if request.authorization else []
        if any(map(is_token, offered)) or request.path == "/assets/site.css":
            return None
        title = "That is not the token" if "token" in request.args else "This page needs the token"
        message = "It is the end of the address that longpole serve printed, after token=."
        return _response(site.problem(request.path[1:], title, message, asks_for_token=True)), 403

    @app.after_request
    def seal(response: flask.Response) -> flask.Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        if is_token(request.args.get("token")):
            response.set_cookie(cookie, token, httponly=True, samesite="Lax")
        return response

    @app.get("/")
    @app.get("/<path:path>")
    def document(path: str = addresses.overview()) -> flask.Response:
        if path in ASSETS:
            response = _response(site.get(path))
            response.headers["Cache-Control"] = "private, max-age=3600"
            return response
        site.refresh()
        return _response(
            site.get(path, {name: text for name, text in request.args.items() if name != "token"})
        )

    @app.get("/compare/chosen")
    def chosen() -> flask.typing.ResponseReturnValue:
        """Where the form goes, so that its answer has an address of its own."""
        try:
            address = compare.chosen_address(site.snapshot, request.args)
        except InputError:  # the form says what is wrong
            return document(addresses.CHOICE)
        return flask.redirect(flask.url_for("document", path=address, runs=request.args.get("runs")))

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[flask.Response, int]:
        return _response(
            site.problem(request.path[1:], error.name, error.description or "")
        ), error.code or 500

    @app.errorhandler(LongpoleError)
    def failed(error: LongpoleError) -> tuple[flask.Response, int]:
        return _response(site.problem(request.path[1:], "The store cannot be read", str(error))), 500

    return app


def _response(document: Document) -> flask.Response:
    return flask.Response(document.content, document.status, mimetype=document.kind)
