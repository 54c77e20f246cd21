"""The group `ngram corpus`, and the commands that read whole collections: `index` and `keywords`."""

from pathlib import Path

import click

from ngramlab.cli import inputs, options, token_options
from ngramlab.cli.corpus import queries
from ngramlab.cli.corpus.printing import print_index
from ngramlab.cli.path_lists import WithPathLists
from ngramlab.cli.reading import reading_options
from ngramlab.cli.results import Results, table_options
from ngramlab.runtime.progress import log
from ngramlab.search import DEFAULT_PATH, METHODS, Method
from ngramlab.text.reading import Reading

keep_case = click.option("--keep-case", is_flag=True, help="Tell upper from lower case.")


@click.command("index")
@click.argument("paths", nargs=-1, type=options.INPUT, metavar="PATH...")
@options.model(DEFAULT_PATH)
@keep_case
@token_options.pretokenized
@token_options.tokenizer
@options.replace
@reading_options(lines=True)
@options.memory
@options.temp_dir
@options.scheduler
@options.as_json
def index_command(
    paths: tuple[Path, ...],
    model_path: Path,
    keep_case: bool,
    pretokenized: bool,
    tokenizer: str | None,
    replace: bool,
    reading: Reading,
    memory: str | None,
    temp_dir: Path | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Index a corpus, to search it for phrases of any length.

    PATH is a file, a folder, or - for standard input. Each row of a table is a document, as is each other file.
    The index holds their whole text: whoever has the index can read it.

    \b
    Examples:
      ngram corpus index novels/
      ngram corpus index crawl/ --memory 8G -m crawl.db
    """
    from ngramlab.search.index import CorpusIndex

    index = CorpusIndex.build(
        inputs.or_standard_input(paths),
        model_path,
        keep_case=keep_case,
        pretokenized=pretokenized,
        tokenizer=tokenizer,
        replace=replace,
        memory=memory,
        temp_dir=temp_dir,
        scheduler=scheduler,
        **reading,
    )
    print_index(index.info(), as_json)
    if as_json:
        log.info("%s holds the whole text of the corpus.", model_path)


@click.command("keywords", cls=WithPathLists)
@click.argument("paths", nargs=-1, type=options.INPUT, metavar="DOCS...")
@click.option(
    "--against",
    type=options.INPUT,
    multiple=True,
    required=True,
    metavar="DOCS...",
    help="The reference to compare with.",
)
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default=METHODS[0],
    show_default=True,
    help="Compare how often a word is used, or in how many segments.",
)
@click.option("--segment-tokens", type=click.IntRange(min=1), metavar="N", help="Zeta's segments.  [default: 2000]")
@queries.top(20, "How many words for each side")
@keep_case
@token_options.pretokenized
@reading_options()
@options.plot
@table_options("keywords")
def keywords_command(
    paths: tuple[Path, ...],
    against: tuple[Path, ...],
    method: Method,
    segment_tokens: int | None,
    top: int,
    keep_case: bool,
    pretokenized: bool,
    reading: Reading,
    plot: Path | None,
    results: Results,
) -> None:
    """Find the words that set two collections apart.

    This needs no index. The words that DOCS favour come first, and then those of the reference.

    \b
    Example:
      ngram corpus keywords austen/ --against bronte/ --method zeta --plot zeta.png
    """
    from ngramlab.search.keywords import find_keywords

    keywords = find_keywords(
        inputs.or_standard_input(paths),
        list(against),
        method=method,
        top=top or None,
        segment_tokens=segment_tokens,
        keep_case=keep_case,
        pretokenized=pretokenized,
        **reading,
    )
    if plot:
        from ngramlab.report.corpus.keywords import plot_keywords

        plot_keywords(keywords, plot)
    results.write(keywords.as_columns())
    log.info(
        "The target, %s, has %s tokens. The reference, %s, has %s.",
        *(keywords.target, f"{keywords.target_tokens:,}", keywords.reference, f"{keywords.reference_tokens:,}"),
    )


class _InOrder(click.Group):
    """Lists its commands in the order of their use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group("corpus", cls=_InOrder, commands=[index_command, *queries.COMMANDS, keywords_command])
def corpus_command() -> None:
    """Search a corpus for phrases of any length.

    \b
    Example:
      ngram corpus index novels/
      ngram corpus find "a * of tea"
      ngram corpus overlap benchmark.jsonl
    """
