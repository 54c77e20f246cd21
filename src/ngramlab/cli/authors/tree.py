"""`ngram authors tree`."""

import re
from pathlib import Path

import click

from ngramlab.authorship.settings import DEFAULT_DISTANCE, DISTANCES, TREE_WORDS
from ngramlab.cli import options
from ngramlab.cli.authors import shared
from ngramlab.cli.results import opened
from ngramlab.errors import UsageError
from ngramlab.text.reading import Reading

#: What `train --method` and other programs call the same distances.
_OTHER_NAMES = {"delta": "burrows", "cosine-delta": "cosine", "wurzburg": "cosine", "minmax": "min-max"}


def _word_counts(context: click.Context, parameter: click.Parameter, value: str) -> int | tuple[int, int]:
    """Parse --words: a number, or a range such as 100-1000."""
    if not (found := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", value)):
        raise click.BadParameter(f"{value!r} is no number of words. Give one such as 500, or a range such as 100-1000.")
    return (int(found[1]), int(found[2])) if found[2] else int(found[1])


@click.command()
@shared.docs
@click.option(
    "--distance",
    type=click.Choice([*DISTANCES, *_OTHER_NAMES], case_sensitive=False),
    default=DEFAULT_DISTANCE,
    metavar="NAME",
    help=f"{', '.join(DISTANCES)}.  [default: {DEFAULT_DISTANCE}]",
)
@click.option(
    "--words",
    default=str(TREE_WORDS),
    callback=_word_counts,
    show_default=True,
    metavar="N",
    help="How many of the commonest words to use. With --consensus, also a range such as 100-1000.",
)
@click.option(
    "--culling",
    type=click.FloatRange(0, 100),
    default=0,
    metavar="PERCENT",
    help="Use only words that are in this share of the documents.",
)
@click.option("--consensus", is_flag=True, help="Keep the branches that most trees have, over a range of word counts.")
@click.option("--clusters", type=click.IntRange(min=1), metavar="N", help="Cut the tree.  [default: one a label]")
@shared.reading(labels=True, lines=True)
@options.plot
@click.option("--newick", type=options.OUTPUT, help="Write the tree in Newick's notation.")
@click.option("--distance-table", type=options.OUTPUT, help="Write the distances, in any format that -o takes.")
@click.option("--frequency-table", type=options.OUTPUT, help="Write the words' frequencies, in percent.")
@options.as_json
@click.option("-o", "--output", type=options.OUTPUT, help=options.TABLE_FILE_HELP)
@options.replace
def tree(
    docs: tuple[Path, ...],
    distance: str,
    words: int | tuple[int, int],
    culling: float,
    consensus: bool,
    clusters: int | None,
    reading: Reading,
    plot: Path | None,
    newick: Path | None,
    distance_table: Path | None,
    frequency_table: Path | None,
    as_json: bool,
    output: Path | None,
    replace: bool,
) -> None:
    """Draw documents as a tree by style, and list each one's nearest neighbour.

    DOCS needs no labels. If it has them, they colour the tree and the clusters are checked against them.

    \b
    Examples:
      ngram authors tree novels/ --plot tree.pdf
      ngram authors tree novels/ --consensus --words 100-1000 --culling 20 --newick tree.nwk
    """
    from ngramlab.authorship.questions import tree as trees
    from ngramlab.cli.authors.printing import show_tree
    from ngramlab.store.files import created, created_table

    if as_json and output:
        raise UsageError("--json prints, and -o writes a file. For both in one, end the file's name in .jsonl.")
    if not (output or newick or distance_table or frequency_table):
        shared.refuse_given(["replace"], "concerns the tables and the Newick file. Name one, or leave it out.")
    result = trees.tree(
        list(docs),
        distance=_OTHER_NAMES.get(distance, distance),
        words=words,
        culling=culling,
        consensus=consensus,
        clusters=clusters,
        **reading,
    )
    if newick:
        with created(newick, replace) as file:
            file.write(f"{result.newick()}\n".encode(errors="replace"))
    if distance_table:
        with created_table(distance_table, "distances", replace) as write:
            write(result.distance_table())
    if frequency_table:
        with created_table(frequency_table, "frequencies", replace) as write:
            write(result.frequency_table())
    if plot:
        from ngramlab.report.authors.tree_plot import plot_tree

        plot_tree(result, plot)
    with opened("tree", as_json, output, replace) as results:
        show_tree(result, results)
