"""Case, spacing and quotation marks hide no match, and a hit is shown as it is written."""

import random
import textwrap
import unicodedata

import pytest

from ngramlab import CorpusIndex, UsageError

PASSAGE = """"It's a well-known fact," said Dr. J. Öz, "that the boys' 'captain'--a know-it-all--can't row.\""""
REWRITINGS = {
    "upper case": str.upper,
    "lower case": str.lower,
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "curly": lambda text: text.replace('"I', "“I").replace('"t', "“t").replace('"', "”").replace("'", "’"),
    "single": lambda text: text.replace('"', "'"),
    "French": lambda text: text.replace('"I', "«\xa0I").replace('"t', "«\xa0t").replace('"', "\xa0»"),
    "TeX": lambda text: text.replace('"I', "``I").replace('"t', "``t").replace('"', "''"),
    "spaced": lambda text: text.replace(",", " ,").replace(" ", " \t ").replace("--", " -- "),
    "soft hyphens": lambda text: text.replace("cap", "cap\xad"),
    "wrapped and unwrapped": lambda text: text.replace("l-k", "l- k").replace("t-a", "t-\n\n\xa0a"),
    "wrapped": lambda text: textwrap.fill(text, 15, subsequent_indent="  ").replace("\n", "\r\n"),
}


@pytest.mark.parametrize("rewrite", REWRITINGS.values(), ids=REWRITINGS)
def test_a_rewritten_passage_is_found_whole_and_shown_as_written(build_in_pieces, rewrite):
    written = rewrite(PASSAGE)
    for in_corpus, asked in ((written, PASSAGE), (PASSAGE, written)):
        index = build_in_pieces(["Nothing here.", f"Before it {in_corpus} after it"])
        assert index.count(asked) == 1
        [hit] = index.find(asked)
        assert (hit.left, hit.match, hit.right) == ("Before it ", " ".join(in_corpus.split()), " after it")
        found = index.overlap(f"Some start {asked} some end")
        [match] = found.matches
        assert (found.text[match.start : match.stop], match.found_in) == (asked, ["text 2"])


def test_passages_planted_among_novels_are_found_with_their_source(real_data, tmp_path):
    chance = random.Random(0)
    books = sorted((real_data("novels") / "test").glob("*/*"))[::11]
    hosts, passages = books[:30], [" ".join(book.read_text("utf-8").split()[100:160]) for book in books[30:]]
    rewritings = [REWRITINGS[name] for name in ("upper case", "curly", "single", "TeX")]
    for number, (host, passage) in enumerate(zip(hosts, passages, strict=True)):
        planted = textwrap.fill(chance.choice(rewritings)(passage), chance.randrange(30, 80))
        text = host.read_text("utf-8")
        middle = text.index(" ", len(text) // 2)
        (tmp_path / f"{number}.txt").write_text(f"{text[:middle]}\n{planted}\n{text[middle:]}", "utf-8")
    overlaps = CorpusIndex.build(tmp_path).overlap_many(passages)
    assert [(found.covered_share, found.found_in) for found in overlaps] == [
        (1, [f"{tmp_path.name}/{number}.txt"]) for number in range(30)
    ]


def test_case_can_be_kept_and_pretokenized_text_keeps_all_else():
    index = CorpusIndex.build(["The Bank and the bank. İzmir"], keep_case=True)
    assert index.count_many(["bank", "Bank", "BANK", "izmir"]).tolist() == [1, 1, 0, 0]
    assert CorpusIndex.build(["İzmir ve Ankara"]).find("izmir *")[0].match == "İzmir ve"
    index = CorpusIndex.build(["He said, “ it\xa0is ' so '"], pretokenized=True)
    assert index.count_many(["he", "said", "said,", "'", '"', "it", "it\xa0is"]).tolist() == [1, 0, 1, 2, 0, 0, 1]


@pytest.mark.parametrize("space", [" ", "\n"])
def test_a_hanging_hyphen_hides_no_word(build_in_pieces, space):
    index = build_in_pieces([f"Pre-{space}and post-war cat-{space}and-mouse, Ein-{space}UND Ausgang"], keep_case=True)
    assert index.count_many(["and", "Pre- and post-war", "cat-and-mouse", "UND Ausgang"]).tolist() == [1, 1, 1, 1]


def test_wildcards_follow_the_tokeniser():
    index = CorpusIndex.build(["A well-known well, well-fed. Don't 2 * 3 don. ΑΣΤΡΟ 猫と犬"])

    def matches(phrase):
        return [hit.match for hit in index.find(phrase)]

    assert matches("well-*") == ["well-known", "well-fed"]
    assert matches("don’*") == ["Don't"]
    assert matches("well*, *") == ["well, well-fed"]
    assert matches("don*.") == ["don."]
    assert matches("ΑΣ*") == ["ΑΣΤΡΟ"]
    assert matches("猫*犬") == ["猫と犬"]
    assert matches(r"* \* *") == ["2 * 3"]
    assert index.count("2 * 3") == 1
    assert index.count("a * well") == 0
    for phrase in ("*ing", "we*ll", "* -x *-known", " "):
        with pytest.raises(UsageError):
            index.find(phrase)


def test_subwords_take_and_give_ordinary_text(build_in_pieces, subwords):
    path, _ = subwords
    index = build_in_pieces(["The  cat\nsat on “the mat” and the cat sat.", "the dog sat"], tokenizer=path)
    assert index.count_many(["the cat sat", "THE DOG", "'the mat'", "sat the dog"]).tolist() == [2, 1, 1, 0]
    assert [(hit.left[-4:], hit.match, hit.right[:3]) for hit in index.find("the cat sat")] == [
        ("", "The cat sat", " on"),
        ("and ", "the cat sat", "."),
    ]
    found = index.overlap("  The cat   sat on 'the mat'\n", min_tokens=5)
    assert (found.covered_share, found.found_in) == (1, ["text 1"])
    assert found.text[found.matches[0].start : found.matches[0].stop].strip() == "The cat   sat on 'the mat'"
    assert " sat".startswith(index.next("the dog")[0].token)
    with pytest.raises(UsageError, match="subwords"):
        index.find("ca*")
