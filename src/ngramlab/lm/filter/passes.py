"""The passes over a record stream: judge its batches as they are read, or pair them with verdicts given earlier."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from ngramlab.errors import InputError
from ngramlab.lm.filter.judging import Judge, Verdicts
from ngramlab.lm.filter.output import Output, Shape
from ngramlab.lm.filter.ranking import apply_cutoff, read_verdicts
from ngramlab.lm.filter.report import Tally
from ngramlab.runtime.selection import Cutoff
from ngramlab.text.batches import Batch
from ngramlab.text.opened import Input

#: A batch, and the form in which its input is written.
Shaped = tuple[Shape, Batch]
Judged = tuple[Shape, Batch, Verdicts]
#: `map`, `thread_map` or a cluster's `map`.
Mapper = Callable[..., Iterator[Any]]


def shaped_batches(inputs: Iterable[Input], output: Output | None) -> Iterator[Shaped]:
    """Yield the inputs' batches. A pass that only judges has no output."""
    for opened in inputs:
        shape = output.shape_of(opened) if output else Shape(opened.name)
        for batch in opened.batches():
            yield shape, batch


def judged_now(batches: Iterable[Shaped], judge: Judge, mapper: Mapper) -> Iterator[Judged]:
    """Yield each batch with its verdicts. Only the texts go to the threads or workers."""
    under_way: deque[Shaped] = deque()

    def texts() -> Iterator[Any]:
        for shape, batch in batches:
            under_way.append((shape, batch))
            yield batch.texts, batch.unreadable

    for verdicts in mapper(judge, texts()):
        yield *under_way.popleft(), verdicts


def judged_earlier(batches: Iterable[Shaped], file: IO[bytes], cutoff: Cutoff | None) -> Iterator[Judged]:
    """Yield each batch with its verdicts from a file, after applying any cutoff to them."""
    changed = InputError("An input changed between the two passes over it. Run this again.")
    file.seek(0)
    for shape, batch in batches:
        verdicts = read_verdicts(file, len(batch))
        if len(verdicts) < len(batch):
            raise changed
        if cutoff:
            cutoff = apply_cutoff(verdicts, cutoff)
        yield shape, batch, verdicts
    if file.read(1):
        raise changed


def write_kept(judged: Iterable[Judged], output: Output) -> Tally:
    """Write the records that were kept, and count them all."""
    tally = Tally()
    for shape, batch, verdicts in judged:
        output.write(shape, batch, verdicts)
        tally.add(verdicts)
    return tally
