"""What is known of one text's entropy, and how far two texts differ."""

from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np

from ngramlab.display import Displayed
from ngramlab.errors import UsageError
from ngramlab.estimators.checks import Array, check_count
from ngramlab.estimators.inference.information import js_divergence
from ngramlab.estimators.inference.probability import ProbabilityTable
from ngramlab.information.laws import PowerLaw
from ngramlab.information.orders import OrderEntropy
from ngramlab.information.pairs import CORRECTION, Bits, Pairs, Symbol, Tie

#: The fields of a report that are `Bits`.
FIGURES = ("entropy", "joint_entropy", "conditional_entropy", "mutual_information")


@dataclass(frozen=True)
class EntropyReport(Displayed):
    """The entropy of one text. X is a symbol, and Y the one after it."""

    source: str
    unit: str
    tokens: int
    entropy: Bits
    joint_entropy: Bits
    conditional_entropy: Bits
    mutual_information: Bits
    by_order: list[OrderEntropy]
    zipf: PowerLaw | None
    heaps: PowerLaw | None
    pairs: Pairs = field(repr=False, compare=False)

    @property
    def entropy_bits(self) -> float:
        """The plug-in H(X)."""
        return self.entropy.plug_in

    @property
    def mutual_information_bits(self) -> float:
        """The plug-in I(X; Y)."""
        return self.mutual_information.plug_in

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Every symbol, commonest first."""
        return self.pairs.symbols()

    @cached_property
    def entropy_after(self) -> dict[str, float]:
        """The plug-in H(Y | X = x) for each symbol x."""
        return {row.symbol: row.entropy_after_bits for row in self.symbols}

    def ties(self, top: int = 10) -> list[Tie]:
        """Return the `top` pairs of neighbours by normalised pointwise mutual information. With 0, return all."""
        return self.pairs.ties(top)

    def bigrams(self, top: int = 30) -> ProbabilityTable:
        """Return the joint probabilities of neighbours, named "first" and "second".

        Symbols beyond the `top` commonest are pooled as "all others", so marginals and conditionals are the text's own.
        """
        shown = self.pairs.commonest(check_count("top", top))
        names = self.pairs.names[shown].tolist()
        if len(shown) < np.count_nonzero(self.pairs.counts):
            names.append("all others")
        state_of = np.full(len(self.pairs.names), len(shown))
        state_of[shown] = np.arange(len(shown))
        cells, counts = self.pairs.joint.tocoo(), np.zeros((len(names), len(names)))
        np.add.at(counts, (state_of[cells.row], state_of[cells.col]), cells.data)
        return ProbabilityTable.from_counts(counts, {"first": names, "second": names})

    def as_dict(self) -> dict[str, object]:
        """Return the main figures, as one row of a table."""
        row = {"source": self.source, "unit": self.unit, "tokens": self.tokens, "distinct": len(self.symbols)}
        for name in FIGURES:
            bits = asdict(getattr(self, name))
            row[f"{name}_bits"] = bits.pop("plug_in")
            row |= {f"{name}_{part}": value for part, value in bits.items()}
        for one in self.by_order:
            row[f"order_{one.order}_plug_in_bits"] = one.plug_in_bits
            row[f"order_{one.order}_held_out_bits"] = one.held_out_bits
        for name, law in (("zipf", self.zipf), ("heaps", self.heaps)):
            if law:
                row[f"{name}_exponent"] = law.exponent
        return row

    def divergence(self, other: "EntropyReport") -> "Divergence":
        """Return the Jensen-Shannon divergence between this text and another."""
        if self.unit != other.unit:
            raise UsageError(f"{self.source} is in {self.unit}s and {other.source} in {other.unit}s. Give one --unit.")
        both = self.pairs, other.pairs
        names, codes = np.unique(np.concatenate([pairs.names for pairs in both]), return_inverse=True)
        own = np.split(codes, [len(self.pairs.names)])  # Each text's symbols, numbered alike.
        cells = [pairs.joint.tocoo() for pairs in both]
        keys = [code[cell.row] * len(names) + code[cell.col] for code, cell in zip(own, cells, strict=True)]
        singles = _divergences(own, [pairs.counts for pairs in both])
        return Divergence(self.source, other.source, *singles, *_divergences(keys, [cell.data for cell in cells]))


@dataclass(frozen=True)
class Divergence(Displayed):
    """How far two texts' symbols, and their pairs of neighbours, differ: from 0 to 1 bit."""

    source: str
    other: str
    symbols_bits: float
    symbols_corrected_bits: float
    pairs_bits: float
    pairs_corrected_bits: float


def _divergences(keys: list[Array], counts: list[Array]) -> tuple[float, float]:
    """Return the plug-in and the corrected divergence of two sets of counts, each with its categories' keys."""
    known, codes = np.unique(np.concatenate(keys), return_inverse=True)
    p, q = (np.bincount(c, n, len(known)) for c, n in zip(np.split(codes, [len(keys[0])]), counts, strict=True))
    return js_divergence(p, q), js_divergence(p, q, CORRECTION)
