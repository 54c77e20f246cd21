"""The passes over a record stream: judge its batches as they are read, or pair them with verdicts given earlier."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

from ngramlab.errors import InputError
from ngramlab.lm.filter.judging import Judge, Verdicts
from ngramlab.lm.filter.output import Form, Output
from ngramlab.lm.filter.ranking import apply_cutoff, read_verdicts
from ngramlab.lm.filter.report import Tally
from ngramlab.runtime.selection import Cutoff
from ngramlab.text.batches import Batch
from ngramlab.text.opened import Input

#: A batch, and the form in which its input is written.
WithForm = tuple[Form, Batch]
Judged = tuple[Form, Batch, Verdicts]
#: `map`, `thread_map` or a cluster's `map`.
Mapper = Callable[..., Iterator[Any]]


def batches_with_forms(inputs: Iterable[Input], output: Output | None) -> Iterator[WithForm]:
    """Yield the inputs' batches. A pass that only judges has no output."""
    for opened in inputs:
        form = output.form_of(opened) if output else Form(opened.name)
        for batch in opened.batches():
            yield form, batch


def judged_now(batches: Iterable[WithForm], judge: Judge, mapper: Mapper) -> Iterator[Judged]:
    """Yield each batch with its verdicts. Only the texts go to the threads or workers."""
    under_way: deque[WithForm] = deque()

    def texts() -> Iterator[tuple[list[str], Sequence[int]]]:
        for form, batch in batches:
            under_way.append((form, batch))
            yield batch.texts, batch.unreadable

    for verdicts in mapper(judge, texts()):
        yield *under_way.popleft(), verdicts


def judged_earlier(batches: Iterable[WithForm], file: IO[bytes], cutoff: Cutoff | None) -> Iterator[Judged]:
    """Yield each batch with its verdicts from a file, after applying any cutoff to them."""
    changed = InputError("An input changed between the two passes over it. Run this again.")
    file.seek(0)
    for form, batch in batches:
        verdicts = read_verdicts(file, len(batch))
        if len(verdicts) < len(batch):
            raise changed
        if cutoff:
            cutoff = apply_cutoff(verdicts, cutoff)
        yield form, batch, verdicts
    if file.read(1):
        raise changed


def write_kept(judged: Iterable[Judged], output: Output) -> Tally:
    """Write the records that were kept, and count them all."""
    tally = Tally()
    for form, batch, verdicts in judged:
        output.write(form, batch, verdicts)
        tally.add(verdicts)
    return tally
