"""Train a classifier on the chip, beside scikit-learn's MLPClassifier of the same size.

Run `python examples/classifier.py [PICTURE]`. It needs scikit-learn. The data is synthetic:
two interleaved arcs, which no straight line separates.
"""

import sys

import numpy as np
from sklearn.datasets import make_moons
from sklearn.neural_network import MLPClassifier

import fpgafit
from fpgafit import plots

HIDDEN = (8,)

X, y = make_moons(200, noise=0.2, random_state=0)
X_test, y_test = make_moons(500, noise=0.2, random_state=1)

net = fpgafit.train(X, y, hidden=HIDDEN)
peer = MLPClassifier(HIDDEN, "tanh", solver="lbfgs", alpha=0.1, max_iter=2000, random_state=0).fit(
    X, y
)
for name, model in (("fpgafit", net), ("MLPClassifier", peer)):
    print(f"{name}: held-out accuracy {np.mean(model.predict(X_test) == y_test):.3f}")

with plots.figure(sys.argv[1] if sys.argv[1:] else "classifier.png") as (axes,):
    u, v = np.meshgrid(np.linspace(-1.6, 2.6, 40), np.linspace(-1.1, 1.6, 30))
    output = net.outputs(np.column_stack([u.ravel(), v.ravel()])).reshape(u.shape)
    axes.contourf(u, v, output, np.linspace(0, 1, 11), cmap="RdBu", alpha=0.35)
    axes.contour(u, v, output, [0.5], colors="black", linewidths=1)
    axes.scatter(*X.T, c=y, cmap="RdBu", vmin=-0.2, vmax=1.2, s=12)
    axes.set(title="The boundary that the core learned, with its training samples")
