import os
import shutil

import pytest
from playwright.sync_api import expect

from tests.app.helpers import ask, finished_review, verdicts
from tests.helpers import save, scene


def test_two_tabs_do_not_overwrite_each_other(app, visit, tmp_path):
    run = finished_review(tmp_path / "scans", ["a.png", "b.png", "c.png"])
    first, second = (visit(f"{app.url}#{run}", tab=tab) for tab in range(2))
    for page in (first, second):
        expect(page.locator(".review h2")).to_have_text("a.png")
    first.keyboard.press("m")
    expect(first.locator(".review h2")).to_have_text("b.png")
    second.keyboard.press("r")
    expect(second.get_by_role("alert")).to_contain_text("changed in another tab")
    expect(second.get_by_text("You said: mirrored")).to_be_visible()
    for key in ("ArrowRight", "c"):
        second.keyboard.press(key)
    expect(second.locator(".review h2")).to_have_text("c.png")
    assert verdicts(app.url, run) == {0: "mirrored", 1: "unsure"}
    first.keyboard.press("z")
    expect(first.get_by_text("Undone for a.png")).to_be_visible()
    assert verdicts(app.url, run) == {1: "unsure"}


def test_undo_brings_back_the_decision_before_and_spares_a_later_one(app, tmp_path):
    run = finished_review(tmp_path / "scans", ["a.png"])
    first = ask(app.url, f"runs/{run}/decisions", {"verdict": "mirrored"})[1]["id"]
    second = ask(app.url, f"runs/{run}/decisions", {"verdict": "original", "seen": first})[1]["id"]
    assert ask(app.url, f"runs/{run}/undo", {"id": first})[0] == 409
    assert ask(app.url, f"runs/{run}/undo", {"id": second})[0] == 200
    assert verdicts(app.url, run) == {0: "mirrored"}
    for fault in ({"verdict": "maybe"}, {"verdict": 1}, {"verdict": "unsure", "photo": "0"}):
        assert ask(app.url, f"runs/{run}/decisions", fault)[0] == 400


@pytest.mark.slow
def test_20000_photos_take_the_elements_and_requests_of_200(app, visit, tmp_path):
    folder, sizes = tmp_path / "scans", []
    names = [f"{number:05}.png" for number in range(20_000)]
    save(scene(0, (64, 48)), folder / names[0])
    for name in (*names[1:10], *names[190:200], *names[-10:]):  # No other may be asked for.
        os.link(folder / names[0], folder / name)
    for count in (200, 20_000):
        run = finished_review(folder, names[:count], f"r{count}", draw=False)
        page = visit(f"{app.url}#{run}")
        page.get_by_label("Go to photo").fill(str(count))
        page.keyboard.press("Enter")
        expect(page.locator(".review h2")).to_have_text(names[count - 1])
        page.keyboard.press("m")
        expect(page.get_by_text("That was the last one")).to_be_visible()
        assert verdicts(app.url, run)[count - 1] == "mirrored"
        assert 0 < len({url for url in page.requests if "/pictures/" in url}) <= 21
        assert page.errors == []
        sizes.append(page.locator("*").count())
    assert sizes[0] == sizes[1]


def test_a_folder_that_vanishes_is_explained_and_its_review_stays(app, visit, tmp_path):
    run = finished_review(tmp_path / "scans", ["a.png"])
    ask(app.url, f"runs/{run}/decisions", {"verdict": "mirrored"})
    shutil.rmtree(tmp_path / "scans")
    page = visit(f"{app.url}#{run}")
    expect(page.locator(".pair .gone").first).to_contain_text("There is no folder at")
    page.get_by_role("button", name="Write corrected copies").click()
    expect(page.get_by_role("alert")).to_contain_text("that its drive is connected")
    expect(page.get_by_text("You said: mirrored")).to_be_visible()


def test_a_full_disk_is_explained_and_loses_nothing(app, visit, tmp_path):
    resource = pytest.importorskip("resource")
    run = finished_review(tmp_path / "scans", ["a.png", "b.png"])
    page = visit(f"{app.url}#{run}")
    page.get_by_role("button", name="Mirrored", exact=True).click()
    expect(page.locator(".review h2")).to_have_text("b.png")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))  # No file can grow.
    try:
        page.keyboard.press("r")
        expect(page.get_by_role("alert")).to_contain_text("Check that the disk has room")
        copies = ask(app.url, f"runs/{run}/copies", {"out": str(tmp_path / "out")})
        drop = ask(app.url, f"drops/{'0' * 8}-0000-0000-0000-{'0' * 12}?name=a/b.png", b"1", "PUT")
        kept = verdicts(app.url, run)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (copies[0], copies[1][:15], drop[1][:18]) == (
        422,
        "Cannot write to",
        "Cannot keep a copy",
    )
    assert kept == {0: "mirrored"}
    expect(page.get_by_text("Not saved")).to_be_visible()
    page.keyboard.press("r")
    expect(page.get_by_text("Saved b.png")).to_be_visible()
    assert verdicts(app.url, run) == {0: "mirrored", 1: "original"}
