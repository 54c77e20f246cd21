"""`ngram entropy`."""

import sys
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ngramlab.cli import options
from ngramlab.cli.output import print_json, print_line, print_table

if TYPE_CHECKING:
    from ngramlab.information.measure import EntropyReport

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
@options.unit("char")
@options.alphabet
@options.lowercase
@options.pretokenized
@options.split(None)
@click.option("--order", type=int, metavar="N", help="Where the curve by order ends.  [default: 6 characters, 3 words]")
@click.option("--held-out", type=click.Path(path_type=Path), help="Text to test on.  [default: a tenth of each FILE]")
@click.option(
    "--top", type=click.IntRange(min=0), default=10, metavar="N", help="Rows to list; 0 is all.  [default: 10]"
)
@options.encoding
@options.text_column
@options.strip_gutenberg
@options.plot
@options.as_json
def entropy_command(
    paths: tuple[Path, ...], model_path: Path | None, top: int, plot: Path | None, as_json: bool, **settings: Any
) -> None:
    """Measure the entropy and mutual information of text.

    FILE is a text file, a folder of them, a model, or - for standard input. Several stand side by side.

    \b
    Examples:
      ngram entropy macbeth.txt metamorphosis.txt --alphabet a-z --plot entropy.png
      ngram entropy books/ --unit word
      ngram entropy -m ngram.db --held-out test.txt
    """
    from ngramlab.information.measure import measure_entropy
    from ngramlab.lm.model import LanguageModel
    from ngramlab.text.decoding import STDIN

    sources: list[Any] = [LanguageModel.open(model_path)] if model_path else []
    sources += paths
    if not sources and not _is_text_piped():
        if Path("ngram.db").exists():
            sources = [LanguageModel.open()]
        elif sys.stdin.isatty():
            raise click.UsageError("Name a text file, or a model with -m.")
    reports = [measure_entropy(source, **settings) for source in sources or [STDIN]]
    divergences = [one.divergence(other) for one, other in combinations(reports, 2)]
    if plot:
        from ngramlab.report.entropy_plots import plot_entropy

        plot_entropy(reports, plot)
    if as_json:
        for report in reports:
            print_json(_record(report, top) | {"divergences": _seen_from(report.source, divergences)})
        return
    names = _short_names([report.source for report in reports])
    _print_figures(reports, names)
    if divergences:
        print_line()
        values = (vars(divergence).values() for divergence in divergences)
        rows = [[names[one], names[other], *(_rounded(x, 4) for x in figures)] for one, other, *figures in values]
        print_table(["Divergence in bits", "from", "symbols", "corrected", "pairs", "corrected"], rows)
    for report in reports:
        _print_symbols(report, top, f" of {names[report.source]}" * (len(reports) > 1))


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
    names = ["source", "unit", "tokens", "entropy_bits", "mutual_information_bits", *_FIGURES, "by_order"]
    record = {name: getattr(report, name) for name in [*names, "zipf", "heaps", "entropy_after", "symbols"]}
    return record | {"ties": report.ties(top)}


def _seen_from(source: str, divergences: list[Any]) -> list[dict[str, Any]]:
    own = [vars(divergence) for divergence in divergences if source in (divergence.source, divergence.other)]
    return [row | {"source": source, "other": row["other" if row["source"] == source else "source"]} for row in own]


def _short_names(sources: list[str]) -> dict[str, str]:
    """Call texts by their files' names if those differ. Paths would make each column too wide."""
    names = {source: Path(source).name for source in sources}
    return names if len({*names.values()}) == len(names) > 1 else {source: source for source in sources}


def _print_figures(reports: list["EntropyReport"], headers: dict[str, str]) -> None:
    """Print a column a text."""
    columns = [_column(report) for report in reports]
    names = dict.fromkeys(name for column in sorted(columns, key=len, reverse=True) for name in column)
    rows = [[name, *(column.get(name, "-") for column in columns)] for name in names]
    print_table(["", *(headers[report.source] for report in reports)], rows)


def _column(report: "EntropyReport") -> dict[str, str]:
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


def _print_symbols(report: "EntropyReport", top: int, whose: str) -> None:
    symbols = report.symbols[: top or None]
    rows: list[list[Any]] = [
        [_visible(row.symbol), row.count]
        + [_rounded(value) for value in (row.entropy_after_bits, row.corrected_bits, row.choices, row.information_bits)]
        for row in symbols
    ]
    if rest := report.symbols[len(symbols) :]:
        share = _rounded(sum(row.information_bits for row in rest))
        rows.append([f"{len(rest):,} more", sum(row.count for row in rest), "", "", "", share])
    print_line()
    print_table([f"Symbols{whose}", "count", "bits after", "corrected", "choices", "share of I"], rows)
    if ties := report.ties(top):
        join = ("" if report.unit == "char" else " ").join
        rows = [
            [_visible(join((tie.first, tie.second))), tie.count, _rounded(tie.information_bits), _rounded(tie.strength)]
            for tie in ties
        ]
        print_line()
        print_table([f"Tied pairs{whose}", "count", "bits", "strength"], rows)


def _visible(text: str) -> str:
    return text.replace(" ", "␣") if len(text) < 3 else text


def _rounded(value: Any, digits: int = 3) -> Any:
    return round(value, digits) if isinstance(value, float) else value
