"""Write docs/commands.md from every command's --help."""

from pathlib import Path

import click

from ngramlab.cli.main import ngram


def helps(command=ngram, name="ngram", parent=None):
    """Yield the name and help of a command and of all below it."""
    context = click.Context(command, parent, name, terminal_width=110, help_option_names=["-h", "--help"])
    yield context.command_path, command.get_help(context)
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from helps(command.get_command(context, child), child, context)


def page():
    introduction = (
        "# Command reference\n\n"
        "`python scripts/reference.py` writes this page from `--help`.\n\n"
        "Results go to stdout, and notes and progress to stderr. The exit status is 0 when done, 1 for bad input or a "
        "bad model,\nand 2 for bad usage. `NGRAM_THREADS` limits the threads. For shell completion, add "
        '`eval "$(_NGRAM_COMPLETE=bash_source ngram)"`\nto `~/.bashrc`; `zsh_source` and `fish_source` serve those '
        "shells.\n"
    )
    return introduction + "".join(f"\n## {name}\n\n```text\n{text}\n```\n" for name, text in helps())


if __name__ == "__main__":
    (Path(__file__).parent.parent / "docs" / "commands.md").write_text(page())
