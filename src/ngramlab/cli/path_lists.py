"""Options that take a list of paths, so that `--against texts/*` means what it seems to.

The shell expands such a pattern into several words. click would give the option the first, and take the others for the
command's own arguments.
"""

import click

from ngramlab.cli import options
from ngramlab.errors import UsageError


class WithPathLists(click.Command):
    """A command in which each repeatable option for inputs also takes the paths that follow its value."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Give each such option the paths that follow it, unless the command would then have no argument of its own."""
        flags = {param.opts[0] for param in self.params if param.multiple and param.type is options.INPUT}
        repeated, added = _repeat_flags(args, flags)
        if not added or self._has_arguments(ctx, repeated):
            return super().parse_args(ctx, repeated)
        if len(added) > 1:
            raise UsageError(f"It is unclear which paths belong to {added[0]}. Put the others before it.")
        return super().parse_args(ctx, args)  # As in `--against reference target`.

    def _has_arguments(self, ctx: click.Context, args: list[str]) -> bool:
        values, _, _ = self.make_parser(ctx).parse_args(list(args))
        given = (values.get(str(param.name)) for param in self.params if isinstance(param, click.Argument))
        return any(isinstance(value, str | tuple) and value for value in given)


def _repeat_flags(args: list[str], flags: set[str]) -> tuple[list[str], list[str]]:
    """Turn `--flag a b` into `--flag a --flag b`. Return the new words, and the flags that were added."""
    words: list[str] = []
    added: list[str] = []
    flag = None
    for word in args:
        if word.startswith("-") and word != "-":
            name = word.partition("=")[0]
            flag = name if name in flags else None
        elif flag and words[-1] != flag:
            words.append(flag)
            added.append(flag)
        words.append(word)
    return words, added
