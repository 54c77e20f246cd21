"""Training the linear methods: each label against the rest, in the form that suits the held-out documents best."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ngramlab.documents.classifier.recipes import DEFAULT_BLOCKS, Recipe
from ngramlab.documents.classifier.trials import Task, Trial
from ngramlab.documents.features.matrix import Features
from ngramlab.estimators.checks import Array, Matrix
from ngramlab.estimators.linear.classifiers import class_weights
from ngramlab.estimators.linear.dual_descent import Descent
from ngramlab.estimators.linear.one_against_rest import Fit, OneAgainstRest, Solved
from ngramlab.estimators.numerics.products import product

#: The logistic loss needs a cost this many times the squared hinge's to fit the training documents as closely.
_LOGISTIC_COST = 25
#: Accuracy settles long before the solver converges, so a large matrix gets only this many sweeps over its rows.
_HELD_OUT_SWEEPS, _FINAL_SWEEPS = 4, 8
#: A small matrix gets more: until entries times outputs times sweeps reaches `_SMALL_WORK`, up to `_MOST_SWEEPS`.
_SMALL_WORK, _MOST_SWEEPS = 80_000_000, 100
#: Every row moves the intercept, so a freer one would swing about and delay the solver.
_INTERCEPT_FREEDOM = 0.1
#: Beyond this many labels nearly every answer is no, so the SVM's intercepts are drawn towards -1 and not towards 0.
_MANY_LABELS = 64
#: Beyond this many labels, each is trained against a shortlist of the other documents, and `_WORDING` is not tried.
_VERY_MANY_LABELS = 400
#: A model with more weights than this keeps only those that are not negligible, in a sparse matrix.
_MOST_DENSE_WEIGHTS, _NEGLIGIBLE_WEIGHT = 80_000_000, 0.005
#: This many weights fit in the processor's cache.
_CACHED_WEIGHTS = 1 << 16


class Form(NamedTuple):
    """A cost, and at most one way to scale the features: by naive Bayes with this `smoothing`, or block by block."""

    cost: float
    smoothing: float | None = None
    block_lengths: tuple[float, ...] | None = None


#: The forms that are tried, in this order. Naive-Bayes scaling stresses the n-grams peculiar to a label, which suits
#: stable topics. Where topics drift, as when a writer changes subject, unscaled features do better. `_WORDING` leans
#: on the first block, words and pairs of words, which then often does better still.
_TOPICS, _PLAIN, _WORDING = Form(2.0, smoothing=0.25), Form(4.0), Form(4.0, block_lengths=(1.0, 0.1, 0.1))


class Weights(NamedTuple):
    """`matrix` has a row a feature and a column an output, and is dense or sparse.

    An output is one label's score. With two classes there is one output, the score of the second.
    """

    matrix: Matrix
    intercepts: Array


def train_weights(recipe: Recipe, features: Features, X: Matrix, task: Task) -> tuple[Weights, Trial | None]:
    """Return the weights for all the rows of X, and the trial of their form."""
    problem = _Problem(recipe, features, X, task)
    unseen = [features.as_unseen(X, *fold) for fold in task.folds]

    def held_out_scores(form: Form) -> list[Array]:
        scores = [np.empty((rows.shape[0], problem.outputs)) for rows in unseen]
        for fold, places, solution in problem.solve(form, [train for train, _ in task.folds], _HELD_OUT_SWEEPS):
            outputs = problem.by_size[places]
            scores[fold][:, outputs] = product(unseen[fold], solution.weights) + solution.intercepts
        return list(map(for_each_label, scores))

    forms = [_TOPICS, _PLAIN]
    if len(features.blocks) == len(DEFAULT_BLOCKS) and problem.outputs <= _VERY_MANY_LABELS:
        forms.append(_WORDING)
    form, trial = task.choose(forms, held_out_scores, default=_PLAIN)
    solved = problem.solve(form, [np.arange(X.shape[0])], _FINAL_SWEEPS)
    return _gathered(solved, X.shape[1], np.argsort(problem.by_size)), trial


def for_each_label(scores: Array) -> Array:
    """Give the one score s of two classes as the columns -s and s. Other scores pass unchanged."""
    return scores * (-1, 1) if scores.shape[1] == 1 else scores


class _Problem:
    """One collection's two-class problems, to be solved in any form and on any of its rows."""

    def __init__(self, recipe: Recipe, features: Features, X: Matrix, task: Task) -> None:
        self.recipe, self.features, self.X, self.targets = recipe, features, X, task.targets
        self.document_weights = task.document_weights
        self.is_logistic = recipe.method == "logistic"
        self.has_two_classes = len(task.targets.labels) == 2 and not task.targets.several
        self.members = task.targets.members[1:] if self.has_two_classes else task.targets.members
        self.outputs = len(self.members)
        # Outputs are solved in blocks, largest first. A block of rare labels has few rows near its margins.
        self.by_size = np.argsort([-len(members) for members in self.members], kind="stable")

    def solve(self, form: Form, row_choices: list[Array], sweeps: int) -> Iterator[Solved]:
        """Yield the solutions for each choice of training rows, with the outputs in the order `by_size`.

        `sweeps` is the solver's limit on a large matrix. A small matrix is allowed more.
        """
        cost = self.recipe.cost or form.cost * (_LOGISTIC_COST if self.is_logistic else 1)
        descent = Descent(
            logistic=self.is_logistic,
            intercept_freedom=_INTERCEPT_FREEDOM,
            intercept_prior=self._intercept_prior(),
            max_iter=max(sweeps, min(_SMALL_WORK // (self.X.nnz * max(self.outputs, 16)), _MOST_SWEEPS)),
            seed=self.recipe.seed,
        )
        fits = [self._fit(rows, cost) for rows in row_choices]
        scales, shortlist = self._scales(form), self.outputs > _VERY_MANY_LABELS
        members = [self.members[output] for output in self.by_size]
        return OneAgainstRest(self.X, members, fits, descent, scales, form.smoothing, shortlist).solve()

    def _intercept_prior(self) -> float:
        """Return the score towards which a text with no evidence is drawn."""
        if self.is_logistic:
            return -math.log(self.outputs)
        return -1.0 if self.outputs > _MANY_LABELS else 0.0

    def _fit(self, rows: Array, cost: float) -> Fit:
        """Return the costs for training on these rows. The fewer documents a label has, the more each one costs."""
        row_weights = np.bincount(rows, minlength=self.X.shape[0]) * self.document_weights
        sizes = np.array([row_weights[members].sum() for members in self.targets.members])
        balance = class_weights("balanced", np.arange(len(sizes)), sizes)
        tol = 0.1 if len(rows) >= 50 else 0.01  # Among few documents, the solver's slack does not average out.
        if self.has_two_classes:
            return Fit(row_weights, own_costs=cost * balance[1:], rest_costs=cost * balance[:1], tol=tol)
        if self.targets.several:  # Labels do not compete, so a common one need not give way.
            balance = np.maximum(balance, 1)
        return Fit(row_weights, own_costs=cost * balance[self.by_size], rest_costs=np.full(self.outputs, cost), tol=tol)

    def _scales(self, form: Form) -> Array | None:
        """Return the factor for each feature that gives the blocks `form.block_lengths`, or None if that is None."""
        if form.block_lengths is None:
            return None
        factors = np.divide(form.block_lengths, [block.row_length for block in self.features.blocks], dtype=np.float32)
        return factors[self.features.blocks_of][None]


def _gathered(solved: Iterator[Solved], features: int, place_of_output: Array) -> Weights:
    """Join the solutions, and put their columns in the order of the outputs.

    Beyond `_MOST_DENSE_WEIGHTS`, negligible weights are dropped and the matrix is sparse.
    """
    intercepts = np.empty(len(place_of_output))
    if features * len(place_of_output) <= _MOST_DENSE_WEIGHTS:
        matrix = np.empty((features, len(place_of_output)), np.float32)
        for _, places, solution in solved:
            matrix[:, places], intercepts[places] = solution.weights, solution.intercepts
        for rows in np.array_split(matrix, 1 + matrix.size // _CACHED_WEIGHTS):  # In parts, to need no second matrix.
            rows[:] = rows.take(place_of_output, axis=1)
        return Weights(matrix, intercepts[place_of_output])
    parts = []
    for _, places, solution in solved:
        kept = np.nonzero(np.abs(solution.weights) > _NEGLIGIBLE_WEIGHT)
        parts.append(sparse.csc_array((solution.weights[kept], kept), shape=solution.weights.shape))
        intercepts[places] = solution.intercepts
    return Weights(sparse.hstack(parts, format="csc")[:, place_of_output].tocsr(), intercepts[place_of_output])
