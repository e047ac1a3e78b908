import shutil

import pyarrow as pa
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serving.servers import feed, serving

pytestmark = [
    pytest.mark.xdist_group("serving"),
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH"),
]
MARKUP = "<b id=injected>Tom & Jerry</b>"
TOKEN = "a token for this test"


def test_a_person_unlocks_picks_a_user_and_watches_the_feed_change(root, client, monkeypatch):
    catalogue = root.recommender.release.catalogue
    titles = pa.array([MARKUP] * len(catalogue))
    monkeypatch.setattr(
        root.recommender.release, "catalogue", catalogue.drop_columns("title").append_column("title", titles)
    )
    expect.set_options(timeout=60_000)
    with serving(root, token=TOKEN) as guarded, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )
        page = browser.new_page(viewport={"width": 390, "height": 800})
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        cards = page.locator("#feed > li")

        def shows(items):
            for rank, item in enumerate(items):
                expect(cards.nth(rank)).to_have_attribute("data-item", item)

        page.goto(str(guarded.base_url))
        page.get_by_label("Token").fill(TOKEN)
        page.get_by_role("button", name="Unlock").click()
        expect(cards).to_have_count(10)
        page.get_by_label("User", exact=True).fill("in the browser")
        page.get_by_role("button", name="Show").click()
        first = feed(client, "in the browser")
        shows(first)

        cards.nth(2).get_by_role("button", name="Click").click()
        expect(page.locator(f"[data-item='{first[2]}']")).to_have_count(0)
        second = feed(client, "in the browser")
        shows(second)
        expect(page.locator(".because cite").first).to_have_text(MARKUP)
        expect(page.locator(".signals li").first).to_be_visible()
        cards.nth(0).get_by_role("button", name="Dismiss").click()
        expect(page.locator(f"[data-item='{second[0]}']")).to_have_count(0)

        steps = root.recommender.live.of("in the browser")[0]
        assert [(step.item_id, step.event) for step in steps] == [(first[2], "click"), (second[0], "dismiss")]
        expect(page.locator("#sent li")).to_have_text([f"Dismissed{MARKUP}", f"Clicked{MARKUP}"])
        expect(page.locator("h3").first).to_have_text(MARKUP)
        assert page.locator("#injected").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert errors == []
        browser.close()
