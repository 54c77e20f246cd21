"""Run a command with one piece of our numerics replaced by scipy's: `python with_scipy.py PIECE ARGUMENT...`.

The arguments are those of `ngram`, or `-c` and a script.
"""

import sys

import numpy as np


def lanczos():
    from scipy.sparse.linalg import LinearOperator, eigsh

    from ngramlab.estimators.numerics import eigen

    def leading_eigenvectors(times, size, count, dtype):
        operator = LinearOperator((size, size), lambda v: times(v.reshape(-1, 1)), dtype=dtype)
        values, vectors = eigsh(operator, count, which="LA", tol=float(np.finfo(dtype).eps) ** 0.65, rng=0)
        return values[::-1].astype(float), np.ascontiguousarray(vectors[:, ::-1])

    eigen.leading_eigenvectors = leading_eigenvectors


def newton():
    from scipy.optimize import minimize

    from ngramlab.estimators.numerics import newton

    def by_scipy(X, loss, outputs, intercept_penalty, tol, max_iter):
        def objective(flat):
            parameters = flat.reshape(-1, outputs)
            W, b = parameters[:-1], parameters[-1]
            found = loss(X @ W + b)
            gradient = np.vstack([X.T @ found.slopes + W, found.slopes.sum(axis=0) + intercept_penalty * b])
            return found.value + (np.vdot(W, W) + intercept_penalty * b @ b) / 2, gradient.ravel()

        result = minimize(objective, np.zeros((X.shape[1] + 1) * outputs), jac=True, method="L-BFGS-B")
        parameters = result.x.reshape(-1, outputs)
        return newton.Solution(parameters[:-1], parameters[-1], result.nit, result.success)

    newton.newton = by_scipy


def products():
    from ngramlab.estimators.numerics import products

    products.product = lambda X, W, rows=None: (X if rows is None else X[rows]) @ np.asarray(W, X.dtype)
    products.transposed_product = lambda X, V: X.T @ np.asarray(V, X.dtype)


if __name__ == "__main__":
    piece, *arguments = sys.argv[1:]
    if piece != "nothing":
        {swap.__name__: swap for swap in (lanczos, newton, products)}[piece]()
    if arguments[0] == "-c":
        exec(arguments[1])
    else:
        from ngramlab.cli.main import run

        sys.argv[1:] = arguments
        run()
