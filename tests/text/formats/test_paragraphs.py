"""Each format of document gives the words that a reader would see, a paragraph at a time."""

import gzip

import pytest
import saving

from ngramlab import InputError, LanguageModel

TEXTS = ["Où est le café?", "Fish & chips < 5 €, “please”."]


@pytest.mark.parametrize("suffix", ["html", "tei", "docx", "odt", "epub"])
def test_a_document_is_known_by_its_suffix_or_by_its_content(texts_in, suffix):
    content = getattr(saving, f"as_{suffix}")(TEXTS)
    assert texts_in(f"a.{suffix.upper()}", content) == texts_in("no suffix", content) == TEXTS
    assert texts_in(f"a.{suffix}.gz", gzip.compress(content)) == TEXTS


def test_the_format_text_reads_a_file_as_it_stands(texts_in):
    assert texts_in("a.html", "<p>one</p>\n", format="text") == ["<p>one</p>"]
    assert texts_in("a.txt", "<p>one</p>\n", format="html") == ["one"]


def test_a_page_gives_its_prose_alone(texts_in):
    page = """<title>No</title><script>no()</script><nav><a>Home</a></nav><h1>The <i>Lo</i>ng Road</h1>
        <p>It was<span class="pagenum">[7]</span>
        late&mdash;too <!-- no -->late.<p>One<br>two<br> <br>Three<pre>a  b\nc</pre><p hidden>No</p>
        <table><tr><td>left<td>right</table></body></html><p>After the end"""
    expected = ["The Long Road", "It was late—too late.", "One\ntwo", "Three", "a b\nc", "left", "right"]
    assert texts_in("a.html", page) == [*expected, "After the end"]
    assert texts_in("a.html", "<div>Menu</div><main><p>Story</p></main><footer>Terms</footer>") == ["Story"]


def test_a_page_loses_what_is_not_displayed_and_its_reference_marks(texts_in):
    page = """<div style="color: red; Display : none">P5Y 0.61</div><p>It rose.<sup class="reference">[1]</sup>
        See <a class="reference external">the log</a>.<div class="reflist">1. No</div>"""
    assert texts_in("a.html", page) == ["It rose. See the log."]


def test_a_feed_gives_each_posts_title_and_its_body_without_tags(texts_in):
    body = "<![CDATA[<p>The <b>wind</b> rose.</p>It fell.\n\nRain.]]>"
    post = f'<title>One</title><description>No</description><c:encoded xmlns:c="c">{body}</c:encoded>'
    expected = ["One", "The wind rose.", "It fell.", "Rain."]
    assert texts_in("a.xml", f"<rss><channel><title>No</title><item>{post}</item></channel></rss>") == expected
    entries = "<entry><summary>&lt;i>Two&lt;/i></summary></entry><entry><content><p>Three</p></content></entry>"
    assert texts_in("a.atom", f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>') == ["Two", "Three"]


def test_hundreds_of_unclosed_tags_lose_nothing(texts_in):
    assert texts_in("a.html", "<div><font>word" * 400) == ["word"] * 400


@pytest.mark.parametrize(
    ("name", "declared"), [("a.html", '<meta charset="koi8-r">'), ("a.xml", '<?xml version="1.0" encoding="KOI8-R"?>')]
)
def test_a_declared_encoding_is_believed_unless_the_bytes_are_utf8(texts_in, name, declared):
    for encoding in ("koi8-r", "utf-8"):
        assert texts_in(name, f"{declared}<p>да</p>".encode(encoding)) == ["да"]


def test_tei_gives_the_edited_text_without_notes(texts_in):
    body = """<head>One</head><p>A <hi>ho</hi>use<note>No.</note> in the <choice><sic>cuntry</sic><corr>country</corr>
        </choice>&mdash;a sum-
        <lb break="no"/>mer<lb/>day.<fw>12</fw></p><lg><l>First line,</l><l>second line.</l></lg>"""
    assert texts_in("a.xml", saving.tei_of(body)) == [
        "One",
        "A house in the country —a summer day.",
        "First line,\nsecond line.",
    ]


def test_unknown_xml_has_a_paragraph_for_each_element_that_stands_among_no_words(texts_in):
    content = "<feed><item><head>One</head><story><b>Two</b>fold and three</story></item></feed>"
    assert texts_in("a.xml", content) == ["One", "Twofold and three"]


def test_xml_loads_nothing_from_outside(texts_in, save):
    other = save("other.txt", "not to be read").as_uri()
    definitions = save("other.dtd", '<!ENTITY outer "not to be read">').as_uri()
    assert texts_in("a.xml", '<!DOCTYPE p [<!ENTITY own "inside">]><p>&own;</p>') == ["inside"]
    for doctype in (f'[<!ENTITY outer SYSTEM "{other}">]', f'SYSTEM "{definitions}"'):
        with pytest.raises(InputError, match="not well-formed"):
            texts_in("a.xml", f"<!DOCTYPE p {doctype}><p>&outer;</p>")


def test_word_gives_the_text_with_its_changes_accepted(texts_in):
    body = """<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Sp</w:t></w:r>
        <w:r><w:t>lit</w:t><w:tab/><w:t>co</w:t><w:noBreakHyphen/><w:t xml:space="preserve">op </w:t></w:r>
        <w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins><w:r><w:t>new</w:t></w:r></w:ins>
        <w:r><w:instrText>PAGE</w:instrText><w:drawing><w:posOffset>123</w:posOffset></w:drawing></w:r></w:p>"""
    assert texts_in("a.docx", saving.docx_of(body)) == ["Split co-op new"]


def test_opendocument_leaves_out_notes_and_comments(texts_in):
    body = """<text:h>Title</text:h><text:p>One<text:s/>two<text:note><text:p>No</text:p></text:note>
        three<office:annotation><text:p>No</text:p></office:annotation>.</text:p>"""
    assert texts_in("a.odt", saving.odt_of(body)) == ["Title", "One two three."]


def test_a_book_is_read_in_the_order_of_its_spine(texts_in):
    pages = {"a.xhtml": "<p>Second<br>half", "b c.xhtml": "<p>First</p>", "n.xhtml": "<p>Notes</p>"}
    spine = ['idref="b"', 'idref="a"', 'idref="n" linear="no"']
    assert texts_in("a.epub", saving.epub_of(pages, spine)) == ["First", "Second\nhalf"]
    lock = {"META-INF/encryption.xml": '<encryption><CipherReference URI="book/a.xhtml"/></encryption>'}
    with pytest.raises(InputError, match="DRM"):
        texts_in("a.epub", saving.epub_of(pages, spine, lock))


def test_a_pdf_gives_paragraphs_without_heads_page_numbers_or_hyphenation(texts_in):
    pages = [
        [
            "The Log 1",
            "The wind rose in the night and the whole ship was awak-",
            "ened by it, for the watch on deck had called",
            "1",
        ],
        ["The Log 2", "Captain Vane and all of the hands up to the deck to", "see it.", "2"],
        ["The Log 3", "By the morning there was nothing left of it to be", "seen.", "3"],
    ]
    assert texts_in("a.pdf", saving.pdf_of(pages)) == [
        "The wind rose in the night and the whole ship was awakened by it, for the watch on deck had called "
        "Captain Vane and all of the hands up to the deck to see it.",
        "By the morning there was nothing left of it to be seen.",
    ]


def test_rich_text_is_read_even_under_the_name_of_a_word_file(texts_in):
    content = r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Times;}}Caf\'e9 {\b bold}\par \u-10179?\u-8704? two\par}"
    assert texts_in("a.rtf", content) == texts_in("a.doc", content) == ["Café bold", "😀 two"]


def test_markdown_loses_its_marks_its_front_matter_and_its_code(texts_in):
    content = "--- \ntitle: No\n--- \n# Head\n\nSome *fine*\n[words](http://example.org).\n\n```\nno()\n```\n- item\n"
    assert texts_in("a.md", content) == ["Head", "Some fine words.", "item"]


def test_subtitles_give_the_dialogue_with_a_sentence_whole(texts_in):
    cues = ["<i>I opened\nthe door</i>", "and went in.", "- No.", "- No.", "Well &amp; good.", "42", "Yes.", "Go."]
    content = "".join(f"{n}\r\n00:00:0{n},000 --> 00:00:0{n},900\r\n{cue}\r\n\r\n" for n, cue in enumerate(cues, 1))
    expected = ["I opened the door and went in.", "No.", "No.", "Well & good.", "42", "Yes.", "Go."]
    assert texts_in("a.srt", content) == texts_in("a.txt", content) == expected


def test_a_rolling_caption_gives_its_words_once(texts_in):
    cues = ["so<00:00:01.200><c> we</c> went", "so we went", "so we went\ndown to the", "down to the\nsea", "sea again"]
    content = "WEBVTT\n\nNOTE not said\n\n" + "".join(
        f"cue-{n}\n00:0{n}.000 --> 00:0{n}.900 align:start\n{cue}\n\n" for n, cue in enumerate(cues)
    )
    assert texts_in("a.vtt", content) == ["so we went", "down to the", "sea", "again"]


def test_a_treebank_gives_its_sentences_of_word_forms(save, texts_in):
    def sentence(*words):
        return "# text = no\n" + "".join(f"{index}\t{form}" + "\t_" * 8 + "\n" for index, form in words) + "\n"

    content = sentence((1, "Oui"), (2, "."), ("3-4", "Du"), (3, "De"), (4, "le"), ("4.1", "no"), (5, "pain"), (6, "."))
    assert texts_in("a.conllu", content * 2) == texts_in("a", content * 2) == ["Oui . Du pain ."] * 2
    assert LanguageModel.train(save("a.conllu", content * 2)).count("</s>") == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", saving.pdf_of([[]]), "no text in it, such as a scan"),
        ("a.pdf", b"%PDF-1.4\nrubbish", "damaged PDF"),
        ("a.doc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "old Word file"),
        ("a.txt", b"\xff\xd8\xff\xe0\0\x10JFIF", "is a picture"),
        ("a.zip", saving.zipped({"a.txt": "text"}), "ZIP archive"),
        ("a.docx", saving.as_docx(TEXTS)[:-30], "damaged or cut short"),
        ("a.docx", b"only text", "damaged or cut short"),
        ("a.xml", b"<p>one & two</p>", "not well-formed XML"),
        ("a.srt", b"only text", "no subtitles"),
        ("a.conllu", b"only text", "Line 1 .* not CoNLL-U"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named_for_what_it_is(texts_in, name, content, message):
    with pytest.raises(InputError, match=message):
        texts_in(name, content)


def test_an_archive_obeys_the_limit_on_decompression(texts_in, monkeypatch):
    monkeypatch.setattr("ngramlab.text.streams._ANY_EXPANSION_BYTES", 1000)
    with pytest.raises(InputError, match="expands over 500 times"):
        texts_in("a.docx", saving.as_docx(["a" * 2_000_000]))


def test_gutenbergs_words_can_be_left_out_of_any_document(texts_in, caplog):
    marks = [f"*** {edge} OF THE PROJECT GUTENBERG EBOOK X ***" for edge in ("START", "END")]
    content = saving.as_epub(["Header", marks[0], *TEXTS, marks[1], "Licence"])
    assert texts_in("a.epub", content, strip_gutenberg=True) == TEXTS
    assert "--strip-gutenberg" not in caplog.text
    assert len(texts_in("a.epub", content)) == 6
    assert "--strip-gutenberg" in caplog.text
