"""Take the README's picture of the app, after an audit of the demo's drawn signs.

python -m tools.app_picture docs/app.png
"""

import io
import os
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import mirrorscope
from mirrorscope.images.drawn import DEMO_CLASSES, draw_classes

WITHOUT_PREFIX = "(code, prefix) => (code.textContent = code.textContent.replaceAll(prefix, ''))"


def main(out: str) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        signs = Path(folder, "signs")
        os.environ["MIRRORSCOPE_APP"] = folder
        for name, image in draw_classes(DEMO_CLASSES, per_class=40):
            (signs / name).parent.mkdir(parents=True, exist_ok=True)
            image.save(signs / name)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1080, "height": 900})
        with mirrorscope.serve_app(signs, browser=False) as app:
            page.goto(app.url)
            page.get_by_label("May I flip my data?").check()
            page.get_by_role("button", name="Start").click()
            page.wait_for_selector(".rules article", timeout=600_000)
            page.locator("header pre").evaluate(WITHOUT_PREFIX, folder + os.sep)
            card = page.locator(".rules article").first.bounding_box()
            page.set_viewport_size({"width": 1080, "height": int(card["y"] + card["height"]) + 12})
            page.wait_for_function("() => [...document.images].every((image) => image.complete)")
            Image.open(io.BytesIO(page.screenshot())).save(out, optimize=True)


if __name__ == "__main__":
    main(sys.argv[1])
