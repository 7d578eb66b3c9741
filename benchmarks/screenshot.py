"""Write docs/screenshot.png: the page, on the synthetic dialogue example."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests"))

from browsing import chromium, open_page, wait_for_result  # noqa: E402
from serving import serve  # noqa: E402

WIDTH = 1200


def main() -> None:
    with serve() as url, chromium(device_scale_factor=1.5) as browser:
        page = open_page(browser, url, WIDTH)
        page.get_by_role("button", name="Two speakers").click()
        wait_for_result(page)
        page.locator("#result .textpoint").first.wait_for()
        page.mouse.move(0, 0)
        card = page.locator("#result .td-card").first.bounding_box()
        area = {"x": 0, "y": 0, "width": WIDTH, "height": card["y"] + card["height"] + 10}
        page.screenshot(path=ROOT / "docs" / "screenshot.png", clip=area, full_page=True, animations="disabled")


if __name__ == "__main__":
    main()
