"""`ngram entropy`."""

import sys
from dataclasses import asdict
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ngramlab.cli import options, token_options
from ngramlab.cli.output import print_json
from ngramlab.cli.reading import reading_options
from ngramlab.cli.results import Results, table_options
from ngramlab.cli.stats.layout import Layout, rounded, show
from ngramlab.text.reading import Reading, settings_used_by

if TYPE_CHECKING:
    from ngramlab.information.results import Divergence, EntropyReport
    from ngramlab.lm.model import LanguageModel

_FIGURES = {
    "entropy": "Entropy H(X)",
    "joint_entropy": "Joint entropy H(X,Y)",
    "conditional_entropy": "Conditional entropy H(Y|X)",
    "mutual_information": "Mutual information I(X;Y)",
}


@click.command("entropy")
@click.argument("paths", nargs=-1, type=options.INPUT, metavar="[FILE]...")
@click.option(
    "-m", "--model", "model_path", type=options.FILE, help="Measure a model.  [default: ngram.db, if no text]"
)
@token_options.unit("char")
@token_options.alphabet
@token_options.lowercase
@token_options.pretokenized
@token_options.split(None)
@click.option("--order", type=int, metavar="N", help="Where the curve by order ends.  [default: 6 characters, 3 words]")
@click.option("--held-out", type=click.Path(path_type=Path), help="Text to test on.  [default: a tenth of each FILE]")
@click.option(
    "--top", type=click.IntRange(min=0), default=10, metavar="N", help="Rows to list; 0 is all.  [default: 10]"
)
@reading_options()
@options.plot
@table_options("entropy")
def entropy_command(
    paths: tuple[Path, ...],
    model_path: Path | None,
    held_out: Path | None,
    top: int,
    reading: Reading,
    plot: Path | None,
    results: Results,
    **settings: Any,
) -> None:
    """Measure the entropy and mutual information of text.

    FILE is a text, document or table, a folder of them, a model, or - for standard input. Several stand side by side.

    \b
    Examples:
      ngram entropy macbeth.txt metamorphosis.txt --alphabet a-z --plot entropy.png
      ngram entropy books/ --unit word
      ngram entropy -m ngram.db --held-out test.txt
    """
    from ngramlab.information.measure import measure_entropy

    sources = _sources(paths, model_path)
    # Each source is measured by itself. A reading option need not apply to every one, only to some.
    shared = len(sources) > 1 and _all_apply(reading, [*paths, held_out] if held_out else list(paths))
    reports = [measure_entropy(source, held_out=held_out, shared=shared, **settings, **reading) for source in sources]
    divergences = [one.divergence(other) for one, other in combinations(reports, 2)]
    if plot:
        from ngramlab.report.entropy_plots import plot_entropy

        plot_entropy(reports, plot)
    if results.as_json:
        for report in reports:
            print_json(_record(report, top) | {"divergences": _seen_from(report.source, divergences)})
    else:
        show(reports, results, partial(_print_reports, divergences=divergences, top=top))


def _sources(paths: tuple[Path, ...], model_path: Path | None) -> "list[Path | LanguageModel]":
    """Return what was named or, failing that, piped text or the default model."""
    from ngramlab.lm.model import LanguageModel
    from ngramlab.text.streams import STDIN

    if model_path:
        return [LanguageModel.open(model_path), *paths]
    if paths:
        return list(paths)
    if not _is_text_piped() and Path("ngram.db").exists():
        return [LanguageModel.open()]
    if sys.stdin.isatty():
        raise click.UsageError("Name a text file, or a model with -m.")
    return [STDIN]


def _all_apply(reading: Reading, paths: list[Path]) -> bool:
    """Tell whether every reading option applies to some input. A pipe cannot be inspected, so it counts as yes."""
    from ngramlab.store.reader import format_version
    from ngramlab.text.records import RecordStream

    texts = [path for path in paths if format_version(path) is None]
    if not (reading and texts):
        return False
    stream, unused = RecordStream(texts, shared=True, **reading), set(reading)
    if not stream.can_reread:
        return True
    for opened in stream.open_each():
        unused -= settings_used_by(opened.format, from_file=True)
    return not unused


def _is_text_piped() -> bool:
    """Tell whether standard input holds anything, without using it up."""
    stream: Any = sys.stdin.buffer
    if stream.isatty():
        return False
    if not stream.seekable():
        return bool(stream.peek(1))
    start, first = stream.tell(), stream.read(1)
    stream.seek(start)
    return bool(first)


def _record(report: "EntropyReport", top: int) -> dict[str, Any]:
    """Return the fields that --json prints for one text."""
    names = ["source", "unit", "tokens", "entropy_bits", "mutual_information_bits", *_FIGURES, "by_order"]
    record = {name: getattr(report, name) for name in [*names, "zipf", "heaps", "entropy_after", "symbols"]}
    return record | {"ties": report.ties(top)}


def _seen_from(source: str, divergences: list["Divergence"]) -> list[dict[str, Any]]:
    """Return the divergences that concern a text, each with that text as its `source`."""
    records = []
    for divergence in divergences:
        if source in (divergence.source, divergence.other):
            other = divergence.other if divergence.source == source else divergence.source
            records.append(asdict(divergence) | {"source": source, "other": other})
    return records


def _print_reports(layout: Layout, reports: list["EntropyReport"], divergences: list["Divergence"], top: int) -> None:
    """Print the texts' figures side by side, then their divergences, then each text's symbols and ties."""
    names = _short_names([report.source for report in reports])
    columns = [_column(report) for report in reports]
    figures = dict.fromkeys(figure for column in sorted(columns, key=len, reverse=True) for figure in column)
    rows: list[list[Any]] = [[figure, *(column.get(figure, "-") for column in columns)] for figure in figures]
    layout.main_table(["", *(names[report.source] for report in reports)], rows)
    rows = []
    for d in divergences:
        bits = d.symbols_bits, d.symbols_corrected_bits, d.pairs_bits, d.pairs_corrected_bits
        rows.append([names[d.source], names[d.other], *(rounded(value, 4) for value in bits)])
    layout.table(["Divergence in bits", "from", "symbols", "corrected", "pairs", "corrected"], rows)
    for report in reports:
        _print_symbols(layout, report, top, f" of {names[report.source]}" if len(reports) > 1 else "")


def _short_names(sources: list[str]) -> dict[str, str]:
    """Call texts by their files' names if those differ. Paths would make each column too wide."""
    names = {source: Path(source).name for source in sources}
    return names if len({*names.values()}) == len(names) > 1 else {source: source for source in sources}


def _column(report: "EntropyReport") -> dict[str, str]:
    """Return one text's column of the main table, as a cell for each row's title."""
    column = {"Symbols": f"{report.tokens:,} ({len(report.symbols):,} distinct)"}
    column["Bits"] = "plug-in  corrected (95%)"
    for name, title in _FIGURES.items():
        bits = getattr(report, name)
        column[f"  {title}"] = f"{bits.plug_in:<7.3f}  {bits.corrected:.3f} ({bits.low:.3f} to {bits.high:.3f})"
    column["Bits a symbol, by order"] = "plug-in  held out (95%)"
    for row in report.by_order:
        held_out = "-" if row.held_out_bits is None else f"{row.held_out_bits:.3f}"
        interval = "" if row.low is None else f" ({row.low:.3f} to {row.high:.3f})"
        column[f"  {row.order}"] = f"{row.plug_in_bits:<7.3f}  {held_out}{interval}"
    for title, law in (("Zipf's exponent", report.zipf), ("Heaps' exponent", report.heaps)):
        if law:
            column[title] = f"{law.exponent:.3f} (R² {law.r_squared:.3f})"
    return column


def _print_symbols(layout: Layout, report: "EntropyReport", top: int, whose: str) -> None:
    """Print the `top` commonest symbols and strongest ties. `whose` ends each table's heading, as in " of a.txt"."""
    symbols = report.symbols[: top or None]
    rows: list[list[Any]] = []
    for s in symbols:
        figures = s.entropy_after_bits, s.corrected_bits, s.choices, s.information_bits
        rows.append([_visible(s.symbol), s.count, *map(rounded, figures)])
    if rest := report.symbols[len(symbols) :]:
        share = rounded(sum(s.information_bits for s in rest))
        rows.append([f"{len(rest):,} more", sum(s.count for s in rest), "", "", "", share])
    layout.table([f"Symbols{whose}", "count", "bits after", "corrected", "choices", "share of I"], rows)
    between = "" if report.unit == "char" else " "
    rows = [
        [_visible(tie.first + between + tie.second), tie.count, rounded(tie.information_bits), rounded(tie.strength)]
        for tie in report.ties(top)
    ]
    layout.table([f"Tied pairs{whose}", "count", "bits", "strength"], rows)


def _visible(text: str) -> str:
    """Show spaces as ␣ in a character or a pair of characters."""
    return text.replace(" ", "␣") if len(text) < 3 else text
