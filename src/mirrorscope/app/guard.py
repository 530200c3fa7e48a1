"""Keep out other web pages, and this computer's other users."""

from secrets import compare_digest

from flask import Flask, Response, abort, request

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask, token: str) -> None:
    """The page has the token in its query, and all that it loads lies below `/TOKEN/`.

    A cookie would also be sent to every other server on this computer.
    """

    @app.before_request
    def admit() -> None:
        port, host = request.environ["SERVER_PORT"], request.headers.get("Host")
        suffix = "" if port == "80" else f":{port}"
        if host not in (f"127.0.0.1{suffix}", f"localhost{suffix}"):
            abort(403, "mirrorscope answers only at 127.0.0.1 or localhost, on its own port.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "mirrorscope takes no requests from other web pages.")
        given = request.path.split("/")[1] or request.args.get("token", "")
        if not compare_digest(given.encode(), token.encode()):
            abort(403, "Open the whole address that mirrorscope app printed when it last started.")

    @app.after_request
    def restrict(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response
