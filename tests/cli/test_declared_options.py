"""No option is accepted and then ignored. Each one that a command declares changes its result, or is refused."""

import shutil
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from ngramlab.cli.main import ngram

CORPORA = Path(__file__).parents[2] / "corpora"
LICENCE = "Header\n*** START OF THE PROJECT GUTENBERG EBOOK ***\n{}\n*** END OF THE PROJECT GUTENBERG EBOOK ***\nTerms"
PREPARATION = [
    "train voices -m lm.db --order 3",
    "train text.txt -m other.db --order 3",
    "export lm.arpa -m lm.db",
    "classify train voices -m classes.db",
    "authors train voices -m names.db --method delta",
    "corpus index voices -m search.db",
]
#: Each command, once for each of its ways of working.
USES = [
    "train text.txt",
    "train text.txt -m lm.db --add",
    "sample -m lm.db --seed 1 --count 9",
    "score text.txt -m lm.db",
    "score text.txt -m lm.db --by line",
    "score text.txt -m lm.db --by token",
    "next the -m lm.db",
    "filter text.txt -m lm.db --scores",
    "counts -m lm.db",
    "info -m lm.db",
    "prune -m lm.db --counts 0,1 -o new.db",
    "merge lm.db other.db",
    "mix lm.db other.db --weights 1,1",
    "mix lm.db other.db --dev dev.txt",
    "tune -m lm.db --dev text.txt -o new.db",
    "upgrade lm.db",
    "import lm.arpa",
    "export new.arpa -m lm.db",
    "classify train voices",
    "classify predict text.txt -m classes.db",
    "classify evaluate voices -m classes.db --json",
    "classify evaluate voices --folds 3 --json",
    "classify explain text.txt -m classes.db",
    "classify explain -m classes.db",
    "map voices text.txt dev.txt",
    "cluster voices --clusters 2",
    "authors train voices --method delta",
    "authors attribute text.txt -m names.db",
    "authors verify text.txt -m names.db --author sailor",
    "authors verify text.txt --known voices/sailor --background voices/detective",
    "authors segment text.txt -m names.db",
    "authors compare text.txt --with voices/sailor --with voices/detective",
    "authors evaluate questioned -m names.db",
    "authors evaluate voices --folds 2 --method delta",
    "authors tree voices",
    "corpus index voices",
    "corpus count the -m search.db",
    "corpus find the -m search.db",
    "corpus overlap text.txt -m search.db",
    "corpus next the -m search.db",
    "corpus collocates the -m search.db",
    "corpus keywords voices/sailor --against voices/detective",
    "entropy text.txt",
    "entropy -m lm.db",
    "stats describe houses.csv",
    "stats regress houses.csv --target price",
    "stats classify seeds.csv --target variety",
    "stats cluster seeds.csv --clusters 2",
    "stats pca seeds.csv",
    "stats bias --trials 20",
    "stats capacity --trials 4",
    "stats dimensions --points 20",
    "stats bayes-error --trials 2 --sizes 10,30",
    "stats checkerboard --trials 2",
    "stats free-lunch --bits 3",
    "stats shatter --points 4",
]
#: These promise something about a run, and need not change its result.
PROMISES = {"--replace", "--check", "--seed", "--details"}
#: Values to try, by option or else by type. A senseless one shows that the command looks at the option, if only to
#: refuse it.
VALUES = {
    "--format": ["parquet"],
    "--output": ["made.csv"],
    "--plot": ["made.svg"],
    "--html": ["made.html"],
    "--scheduler": ["no-such-protocol://127.0.0.1"],
    "--text": ["The wind rose in the night, and we ran before it."],
    "int": ["1", "3", "1000"],
    "float": ["0.3", "0.99", "30", "0"],
    "other": ["nothing-of-this-name"],
}


class DrawingStarted(Exception):
    """Shows that a picture was begun. Drawing each one would be slow."""


def start_drawing(*arguments, **settings):
    raise DrawingStarted


def command_of(words):
    command = ngram
    for word in words:
        if isinstance(command, click.Group):
            command = command.get_command(click.Context(command), word)
    return command


def ways_to_give(option):
    name = max(option.opts, key=len)
    if option.is_flag:
        return [[flag] for flag in (name, *option.secondary_opts)]
    if isinstance(option.type, click.Choice):
        return [[name, choice] for choice in option.type.choices if choice != option.default]
    kind = "int" if "integer" in option.type.name else "float" if "float" in option.type.name else "other"
    return [[name, value] for value in VALUES.get(name, VALUES[kind])]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("options")
    shutil.copytree(CORPORA / "voices", folder / "voices")
    shutil.copytree(CORPORA / "tables", folder, dirs_exist_ok=True)
    shutil.copy(CORPORA / "questioned" / "patchwork.txt", folder / "text.txt")
    (folder / "questioned").mkdir()
    for author, name in (("sailor", "log.txt"), ("detective", "report.txt"), ("naturalist", "patchwork.txt")):
        text = (CORPORA / "questioned" / name).read_text()
        (folder / "questioned" / f"{author}_{name}").write_text(LICENCE.format(text))
    shutil.copy(CORPORA / "questioned" / "log.txt", folder / "dev.txt")
    for name, row in (("houses.csv", "99,70,harbour,1.212"), ("seeds.csv", "68,29,1.041,55,133,long")):
        rows = (folder / name).read_text().replace(".", "")  # The decimal mark must be in doubt.
        (folder / name).write_text(rows + row + "\n")
    for path in (folder / "text.txt", folder / "dev.txt", next((folder / "voices" / "sailor").iterdir())):
        path.write_text(LICENCE.format(path.read_text() + "\nThe sea. The sea. The sea. The sea."))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for line in PREPARATION:
            assert CliRunner().invoke(ngram, line.split()).exit_code == 0, line
    return folder


@pytest.mark.parametrize("use", USES)
def test_each_option_matters_or_is_refused(prepared, monkeypatch, use):
    monkeypatch.chdir(prepared)
    monkeypatch.setattr("ngramlab.cli.streams.is_terminal", lambda: True)
    monkeypatch.setattr("matplotlib.figure.Figure.__init__", start_drawing)
    original = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    def outcome(arguments):
        """Return the status, the output and the files written, and put the folder back as it was."""
        result = CliRunner().invoke(ngram, arguments, color=True)
        assert isinstance(result.exception, SystemExit | DrawingStarted | None), (arguments, result.exception)
        files = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
        written = {path: content for path, content in files.items() if original.get(path) != content}
        for path in written:
            path.unlink()
            if path in original:
                path.write_bytes(original[path])
        return result.exit_code, result.stdout, written

    words = use.split()
    usual = outcome(words)
    assert usual[0] == 0
    assert usual == outcome(words), "Its result must not change by itself."
    options = [option for option in command_of(words).params if isinstance(option, click.Option)]
    untried = [option for option in options if not set(option.opts) & {*words, *PROMISES}]
    ignored = [option.opts for option in untried if all(outcome(words + way) == usual for way in ways_to_give(option))]
    assert not ignored


def test_every_command_is_tried():
    def leaves(command):
        if not isinstance(command, click.Group):
            return [command]
        context = click.Context(command)
        return [leaf for name in command.list_commands(context) for leaf in leaves(command.get_command(context, name))]

    assert set(leaves(ngram)) == {command_of(use.split()) for use in USES}
