"""The law of reading: the same texts, in whatever form, give the same counts, scores and verdicts in every command."""

import tempfile
from pathlib import Path

import click
import pytest
import saving
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import ngramlab
from ngramlab.cli.main import ngram as root

CORPORA = Path(__file__).parents[2] / "corpora"
#: Among them is every character that some format must escape.
WORDS = [
    "the",
    "sea",
    "wind",
    "I",
    "was",
    "and",
    "café",
    "night,",
    '"no"',
    "it's",
    "R&D",
    "3 < 4",
    "a;b",
    "日本",
    "\\n",
]

sentences = st.lists(st.sampled_from(WORDS), min_size=4, max_size=9).map(lambda words: f"So {' '.join(words)} again.")
some_texts = st.lists(sentences, min_size=12, max_size=16, unique=True)


def examples(count):
    # Each example runs a command many times, so a failure is shown as it is, and not shrunk.
    return settings(max_examples=count, phases=[Phase.generate], suppress_health_check=list(HealthCheck))


FILES = {
    "txt": saving.as_lines,
    "csv": saving.as_csv,
    "jsonl": saving.as_jsonl,
    "parquet": saving.as_parquet,
    "html": saving.as_html,
    "docx": saving.as_docx,
}
TABLES, DOCUMENTS, PIPED = ("csv", "jsonl", "parquet"), ("txt", "html", "docx"), ("txt", "csv", "jsonl")

#: How each command is given unlabelled texts. IN is the input, and each command after the first shows the result.
#: --lines is left out for a table, whose rows are separate texts already.
UNLABELLED = {
    "train": ["train IN -m new.db --order 3 --replace", "counts -m new.db --order 3 --top 0"],
    "score": ["score IN -m LM"],
    "score --by line": ["score IN -m LM --by line"],
    "score --by token": ["score IN -m LM --by token"],
    "next": ["next So --adapt --file IN -m LM"],
    "mix": ["mix LM OTHER --dev IN -o new.db --replace", "score So -m new.db"],
    "tune": ["tune -m OTHER --dev IN -o new.db --replace", "score So -m new.db"],
    "filter": ["filter IN -m LM --keep 0.5 --max-oov 1 -o kept.jsonl --replace", "score kept.jsonl -m LM --by line"],
    "entropy": ["entropy IN --split line"],
    "classify predict": ["classify predict IN --lines -m CLASSIFIER"],
    "classify explain": ["classify explain IN --lines -m CLASSIFIER"],
    "map": ["map IN"],
    "cluster": ["cluster IN --clusters 2"],
    "authors attribute": ["authors attribute IN --lines -m AUTHORS"],
    "authors verify": ["authors verify IN --lines --author sailor -m AUTHORS"],
    "authors segment": ["authors segment IN -m AUTHORS"],
    "authors compare": ["authors compare QUESTIONED --with IN --with VOICE"],
    "corpus index": ["corpus index IN --lines -m new.db --replace", "corpus count the So again -m new.db"],
    "corpus count": ["corpus count --file IN -m INDEX"],
    "corpus overlap": ["corpus overlap IN --lines --min-tokens 1 -m INDEX"],
    "corpus keywords": ["corpus keywords IN --against VOICE"],
}
LABELLED = {
    "classify train": ["classify train IN -m new.db --replace", "classify predict QUESTIONED -m new.db"],
    "classify evaluate": ["classify evaluate IN -m CLASSIFIER"],
    "authors train": ["authors train IN -m new.db --method delta --replace", "authors attribute QUESTIONED -m new.db"],
    "authors evaluate": ["authors evaluate IN -m AUTHORS"],
    "authors tree": ["authors tree IN"],
}
#: These commands take a literal text too.
LITERAL = ("score --by line", "classify predict", "authors attribute", "authors verify", "corpus overlap")
#: The fields of a result that say where its text came from.
PROVENANCE = {"source", "sources", "row", "line", "nearest", "start", "end"}


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    """Return what the capitals in the commands stand for."""
    folder, voices = tmp_path_factory.mktemp("models"), CORPORA / "voices"
    models = {name: folder / f"{name}.db" for name in ("LM", "OTHER", "CLASSIFIER", "AUTHORS", "INDEX")}
    ngramlab.LanguageModel.train(voices / "sailor", models["LM"], order=3)
    ngramlab.LanguageModel.train(voices / "detective", models["OTHER"], order=2)
    ngramlab.DocumentClassifier.train(voices, models["CLASSIFIER"], method="likelihood")
    ngramlab.AuthorModel.train(voices, models["AUTHORS"], method="delta")
    ngramlab.CorpusIndex.build(voices, models["INDEX"])
    return models | {"QUESTIONED": CORPORA / "questioned/log.txt", "VOICE": voices / "naturalist"}


def result_of(ngram, names, commands, argument, stdin=None, has_rows=False):
    for command in commands:
        words = [word for word in command.split() if not (has_rows and word == "--lines")]
        arguments = [part for word in words for part in (argument if word == "IN" else [names.get(word, word)])]
        shown = ngram(*arguments, *["--json"] * (command is commands[-1]), stdin=stdin)
    assert shown.records
    return without_provenance(shown.records)


def without_provenance(value):
    if isinstance(value, dict):
        return {name: without_provenance(inner) for name, inner in value.items() if name not in PROVENANCE}
    if isinstance(value, list):
        return list(map(without_provenance, value))
    if value == "-":  # A candidate author is named after the file, and ours are all called "texts".
        return "texts"
    return pytest.approx(value, rel=1e-5, abs=1e-7, nan_ok=True) if isinstance(value, float) else value


@pytest.mark.parametrize("name", UNLABELLED)
@examples(2)
@given(texts=some_texts)
def test_every_form_of_the_same_texts_gives_one_result(ngram, names, name, texts):
    commands, results = UNLABELLED[name], {}
    for suffix, saved in FILES.items():
        (path := Path(f"texts.{suffix}")).write_bytes(saved(texts))
        results[suffix] = result_of(ngram, names, commands, [path], has_rows=suffix in TABLES)
    for suffix in PIPED:
        results[f"piped {suffix}"] = result_of(ngram, names, commands, ["-"], FILES[suffix](texts), suffix in TABLES)
    if name in LITERAL:
        literals = [part for text in texts for part in ("--text", text)]
        results["literal"] = result_of(ngram, names, commands, literals, has_rows=True)
    for form, result in results.items():
        assert result == results["txt"], form


@pytest.mark.parametrize("name", LABELLED)
@examples(2)
@given(texts=some_texts)
def test_every_form_of_the_same_labelled_texts_gives_one_result(ngram, names, name, texts):
    commands, results = LABELLED[name], {}
    labels = sorted(["detective", "sailor"][number % 2] for number in range(len(texts)))
    for suffix in DOCUMENTS:
        folder = Path(tempfile.mkdtemp(dir="."))
        for number, (label, text) in enumerate(zip(labels, texts, strict=True)):
            (folder / label).mkdir(exist_ok=True)
            (folder / label / f"{number:02}.{suffix}").write_bytes(FILES[suffix]([text]))
        results[suffix] = result_of(ngram, names, commands, [folder])
    for suffix in TABLES:
        (path := Path(f"texts.{suffix}")).write_bytes(FILES[suffix](texts, label=labels))
        results[suffix] = result_of(ngram, names, commands, [path])
    results["piped csv"] = result_of(ngram, names, commands, ["-"], saving.as_csv(texts, label=labels))
    for form, result in results.items():
        assert result == results["txt"], form


@examples(4)
@given(texts=some_texts)
def test_python_gives_one_result_for_strings_files_and_data_frames(tmp_path, names, texts):
    pandas, polars = pytest.importorskip("pandas"), pytest.importorskip("polars")
    classifier, authors = (
        ngramlab.DocumentClassifier.open(names["CLASSIFIER"]),
        ngramlab.AuthorModel.open(names["AUTHORS"]),
    )
    index = ngramlab.CorpusIndex.open(names["INDEX"])
    calls = [
        lambda inputs: list(ngramlab.LanguageModel.train(inputs, order=3).counts(order=3, top=0)),
        lambda inputs: ngramlab.LanguageModel.open(names["LM"]).score_many(inputs).log10_prob.tolist(),
        lambda inputs: classifier.probabilities(inputs).tolist(),
        lambda inputs: [answer.probability for answer in authors.attribute_many(inputs, explain=False)],
        lambda inputs: ngramlab.measure_entropy(inputs).as_dict(),
        lambda inputs: ngramlab.map_documents(inputs).coordinates.tolist(),
        lambda inputs: [found.covered_share for found in index.overlap_many(inputs, min_tokens=1)],
    ]
    (path := tmp_path / "texts.csv").write_bytes(saving.as_csv(texts))
    table = {"id": list(range(len(texts))), "text": texts}
    forms = [path, pandas.DataFrame(table), polars.DataFrame(table), pandas.Series(texts), [{"text": t} for t in texts]]
    for call in calls:
        expected = without_provenance(call(texts))
        for inputs in forms:
            assert without_provenance(call(inputs)) == expected


def test_the_law_covers_every_command_that_reads_text():
    def readers(group, path):
        context = click.Context(group)
        for name in group.list_commands(context):
            command = group.get_command(context, name)
            if isinstance(command, click.Group):
                yield from readers(command, [*path, name])
            elif any(parameter.name == "text_column" for parameter in command.params):
                yield " ".join([*path, name])

    assert set(readers(root, [])) == {name.partition(" --")[0] for name in UNLABELLED | LABELLED}
