import shutil

import pytest

from ngramlab.documents.mapping import map_documents
from ngramlab.report.documents import map_page
from ngramlab.report.page import table, tag

MARKUP = '</script><script>document.title = "ran"</script><img src=x onerror="document.title = `ran`"><!-- ship'
TEXTS = [MARKUP, "ship sail wave", "sail wave tide", "cow barn hay", "barn hay field"]
LABELS = ["<b>sea</b>"] * 3 + ["farm"] * 2


def test_only_our_own_markup_is_markup():
    assert tag("p", "<", tag("br"), class_='"') == '<p class="&quot;">&lt;<br></p>'
    assert '<td>&lt;i&gt;</td><td class="number">1,000</td>' in table(["a", "b"], [["<i>", 1000]])


def test_long_texts_are_cut_to_share_the_page(tmp_path, monkeypatch):
    monkeypatch.setattr(map_page, "_TEXT_BUDGET", 1000)
    map_page.write_map(map_documents(["a b " * 500, "c d " * 500, "a c " * 50]), tmp_path / "map.html")
    assert "first 400 characters" in (tmp_path / "map.html").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_page_works_offline_and_keeps_text_as_text(tmp_path):
    from playwright.sync_api import expect, sync_playwright

    path = tmp_path / "map.html"
    map_page.write_map(map_documents(TEXTS, labels=LABELS), path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        faults, requests = [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        expect(page.locator("#count")).to_have_text("5 of 5 documents")

        x, y = page.evaluate("place(0)")
        page.hover("#map", position={"x": x, "y": y})
        expect(page.locator("#tip")).to_contain_text(MARKUP)
        page.click("#map", position={"x": x, "y": y})
        expect(page.locator("#reader")).to_contain_text(MARKUP)
        assert page.evaluate("([x, y]) => canvas.getContext('2d').getImageData(x, y, 1, 1).data[3]", [x, y]) > 0

        page.fill("#search", "SHIP")
        expect(page.locator("#count")).to_have_text("2 of 5 documents")
        page.locator("#hits button").last.click()
        expect(page.locator("#reader")).to_contain_text("ship sail wave")
        page.fill("#search", "")
        page.get_by_role("button", name="<b>sea</b> (3)").click()
        expect(page.locator("#count")).to_have_text("2 of 5 documents")
        page.hover("#map", position={"x": x, "y": y})
        expect(page.locator("#tip")).to_be_hidden()

        assert page.title() == "A map of 5 documents"
        assert (page.locator("img, b").count(), faults, requests) == (0, [], [path.as_uri()])
