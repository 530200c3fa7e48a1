import uuid
import zipfile
from urllib.parse import quote, urlsplit

import pytest

import mirrorscope
from tests.app.helpers import ask, finished_review, verdicts
from tests.helpers import save, scene


def test_the_server_listens_on_loopback_alone_and_names_a_port_that_is_taken(app):
    assert app._server.socket.getsockname()[0] == urlsplit(app.url).hostname == "127.0.0.1"
    with pytest.raises(mirrorscope.MirrorscopeError, match=r"Choose another --port\.$"):
        mirrorscope.serve_app(port=urlsplit(app.url).port, browser=False)


def test_every_route_needs_this_starts_token(app):
    token = app.url.split("=")[1]
    assert ask(app.url, f"/?token={token}")[0] == ask(app.url, "static/app.js")[0] == 200
    with mirrorscope.serve_app(browser=False) as other:
        wrong = other.url.split("=")[1]
    for path in ("/", f"/?token={wrong}", "/?token=%C3%A9", f"/{wrong}/runs", "/static/app.js"):
        status, message = ask(app.url, path)
        assert (status, token in message) == (403, False), path
    assert ask(app.url, f"/{wrong}/folders", {"folder": "/"})[0] == 403


def test_foreign_hosts_and_origins_are_refused(app, tmp_path):
    run, port = finished_review(tmp_path / "scans", ["a.png"]), urlsplit(app.url).port
    for headers in (
        {"Host": f"other.invalid:{port}"},
        {"Host": f"localhost.invalid:{port}"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://other.invalid"},
        {"Origin": f"http://127.0.0.1:{port - 1}"},
        {"Origin": "null"},
    ):
        assert ask(app.url, "runs", **headers)[0] == 403
        assert ask(app.url, f"runs/{run}/decisions", {"verdict": "mirrored"}, **headers)[0] == 403
    assert verdicts(app.url, run) == {}
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert ask(app.url, "runs", **own)[0] == 200


def test_no_file_outside_the_folder_is_served(app, tmp_path):
    scans, secret = tmp_path / "scans", save(scene(0), tmp_path / "private/secret.png")
    save(scene(1), scans / "own.png")
    (scans / "alias.png").symlink_to(scans / "own.png")
    (scans / "link.png").symlink_to(secret)
    (scans / "linked").symlink_to(secret.parent)
    names = ["own.png", "alias.png", "link.png", "linked/secret.png", "../private/secret.png"]
    run = finished_review(scans, [*names, str(secret)], draw=False)
    for kind in ("small", "large", "axes", "map"):
        assert {ask(app.url, f"runs/{run}/pictures/{n}/{kind}")[0] for n in range(2, 6)} == {403}
    assert [ask(app.url, f"runs/{run}/pictures/{n}/small")[0] for n in (0, 1, 6)] == [200, 200, 404]
    for path in ("static/../store.py", "static/..%2fstore.py", f"runs/{run}/report", "app.sqlite"):
        assert ask(app.url, path)[0] == 404
    assert "secret" not in str(ask(app.url, "folders", {"folder": str(secret.parent)}))

    # Nor once the folder itself has become a link.
    scans.rename(tmp_path / "moved")
    secret.rename(secret.with_name("own.png"))
    scans.symlink_to(secret.parent)
    assert ask(app.url, f"runs/{run}/pictures/0/small")[0] == 403


def test_an_archive_is_read_only_if_it_lies_in_the_folder(app, tmp_path):
    (tmp_path / "scans").mkdir()
    for path in (tmp_path / "scans/own.zip", tmp_path / "other.zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(save(scene(0), tmp_path / "a.png"), "a.png")
    (tmp_path / "scans/link.zip").symlink_to(tmp_path / "other.zip")
    run = finished_review(tmp_path / "scans", ["own.zip/a.png", "link.zip/a.png"], draw=False)
    assert [ask(app.url, f"runs/{run}/pictures/{n}/small")[0] for n in (0, 1)] == [200, 403]


def test_a_dropped_file_stays_in_its_drop_and_goes_with_its_run(app, home):
    drop = uuid.uuid4()
    answers = [
        ask(app.url, f"drops/{drop}?name={quote(name, safe='')}", b"1", "PUT")
        for name in ("../../box/../a.png", "/box/b.png", "..\\box\\c.png", "..", "box/\0")
    ]
    assert [status for status, _ in answers] == [200, 200, 200, 400, 400]
    box = home / "dropped" / drop.hex / "box"
    assert sorted(home.parent.rglob("*.png")) == [box / f"{name}.png" for name in "abc"]
    runs = [finished_review(box, ["a.png"], name, draw=False) for name in ("r1", "r2")]
    for run in runs:
        assert box.exists()
        ask(app.url, f"runs/{run}", method="DELETE")
    assert (list(home.glob("dropped/*")), ask(app.url, "runs")[1]) == ([], [])
