import shutil

import pytest

from ngramlab import CorpusIndex, UsageError
from ngramlab.report.corpus.pages import write_concordance, write_overlaps
from ngramlab.text.records import Record

MARKUP = '</td></script><img src=x onerror="document.title = `ran`">'
DOCUMENTS = [
    Record("<b>one</b>", f"The zebra saw a ship {MARKUP}"),
    Record("two", "An albatross followed the SHIP across the bay. Then my ship came in."),
    Record("three", "ראיתי ספינה גדולה בים"),
]


@pytest.fixture(scope="module")
def index():
    return CorpusIndex.build(DOCUMENTS)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """A browser's page, which must meet no error and ask for nothing but its own file."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.endswith(".html") or faults.append(request.url))
    yield page
    assert not faults
    assert not page.locator("img, b").count()


def test_a_concordance_is_aligned_and_can_be_sorted_and_filtered(index, page, tmp_path):
    write_concordance(index.find("ship", width=80), path := tmp_path / "ship.html")
    page.goto(path.as_uri())
    assert page.locator(".right").first.text_content() == f" {MARKUP}"
    assert page.locator(".source").all_text_contents() == ["<b>one</b>:1", "two:1", "two:1"]
    assert len({cell.bounding_box()["x"] for cell in page.locator(".match").all()}) == 1

    page.select_option("#order", "left")
    assert [text.split()[-1] for text in page.locator(".left").all_text_contents()] == ["a", "my", "the"]
    page.fill("#filter", "ALBATROSS")
    assert page.locator(".match").all_text_contents() == ["ship", "SHIP"]
    assert page.locator("#shown").text_content() == "2 shown"


def test_what_comes_before_a_match_stands_on_its_right_in_hebrew(index, page, tmp_path):
    write_concordance(index.find("ספינה"), path := tmp_path / "hebrew.html")
    page.goto(path.as_uri())
    assert page.locator(".left").bounding_box()["x"] > page.locator(".match").bounding_box()["x"]


def test_overlap_marks_each_match_with_its_source(index, page, tmp_path):
    texts = [
        "nothing in common",
        "Long " * 400 + "the ship across the bay!",
        f"I saw a ship {MARKUP} and my ship came in",
    ]
    write_overlaps(index.overlap_many(texts, min_tokens=4, matches=True), path := tmp_path / "overlap.html")
    page.goto(path.as_uri())
    assert "2 of 3 (66.7%)" in page.locator("p").first.text_content()
    assert page.locator("mark").all_text_contents() == [
        f"saw a ship {MARKUP}",
        "my ship came in",
        "the ship across the bay",
    ]
    assert page.locator(".holder").all_text_contents() == ["<b>one</b>", "two", "two"]
    assert page.locator(".gap").text_content() == "[1,200 characters with no match]"
    page.get_by_role("link", name="text 2").click()
    assert page.locator("section:target h2").text_content() == "text 2"


def test_overlaps_without_their_texts_make_no_page(index, tmp_path):
    with pytest.raises(UsageError, match="matches=True"):
        write_overlaps(index.overlap_many(["my ship came in"], min_tokens=2), tmp_path / "overlap.html")
