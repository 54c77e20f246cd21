"""The three layouts of Google Books Ngrams."""

import gzip

import pytest

from ngramlab import InputError, LanguageModel

YEARS = {"rye": {1899: 3, 1900: 40}, "rye_NOUN": {1900: 39}, "_NOUN_": {1900: 500}, "snake_case": {2001: 7}}
LAYOUTS = {
    2009: lambda gram, years: "".join(f"{gram}\t{year}\t{count}\t2\t1\n" for year, count in years.items()),
    2012: lambda gram, years: "".join(f"{gram}\t{year}\t{count}\t1\n" for year, count in years.items()),
    2020: lambda gram, years: gram + "".join(f"\t{year},{count},1" for year, count in years.items()) + "\n",
}


def imported(folder, text):
    (folder / "books.gz").write_bytes(gzip.compress(text.encode()))
    return LanguageModel.import_file(folder / "books.gz")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n\n"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_years_add_up_and_tagged_repeats_are_left_out(tmp_path, layout, line_end):
    text = "".join(LAYOUTS[layout](gram, years) for gram, years in YEARS.items())
    assert list(imported(tmp_path, text.replace("\n", line_end)).counts()) == [("rye", 43), ("snake_case", 7)]


def test_the_edges_of_a_sentence_are_understood(tmp_path):
    grams = {"_START_ rye": 5, "rye _END_": 5, "_START_ rye_NOUN": 4, "_DET_ rye": 2, "rye=>the": 2}
    model = imported(tmp_path, "".join(LAYOUTS[2012](gram, {1950: count}) for gram, count in grams.items()))
    assert list(model.counts(order=2)) == [("<s> rye", 5), ("rye </s>", 5)]


@pytest.mark.parametrize(
    "line", ["oat", "oat\t7", "oat\t1900\tseven\t1", "oat\t1900\t\t1", "oat\t1900\t7\t1 x", f"oat\t1900\t{'9' * 30}\t1"]
)
def test_a_line_that_leaves_the_layout_is_refused_with_its_number(tmp_path, line):
    with pytest.raises(InputError, match="line 21:"):
        imported(tmp_path, "rye\t1900\t7\t1\n" * 20 + line + "\n")
