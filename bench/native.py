"""The peers written in C, compiled for this very processor."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from scipy.linalg import null_space, qr

from bench.problems import EULER_P, EULER_STEP, EULER_SWEEPS, GAP
from bench.timing import Timing
from fpgafit.golden.formats import Floats

FLAGS = ["-O3", "-march=native", "-ffast-math"]
PASSES = 20


def exchange(Q: Floats, B: Floats, warm: bool) -> Timing:
    """exchange.c, from a well-spread reference or, if `warm`, from the previous answer's."""
    n = Q.shape[1]
    order = qr(Q.T, pivoting=True, mode="r")[1]

    def balance(extra: int) -> float:
        return float(np.abs(null_space(Q[[*order[:n], extra]].T)).min())

    rows = np.array([*order[:n], max(order[n:], key=balance)], dtype=np.int32)
    signs = np.sign(null_space(Q[rows].T)[:, 0])
    basis = np.column_stack([signs[:, None] * Q[rows], -np.ones(n + 1)])
    inverse = np.ascontiguousarray(np.linalg.inv(basis).T)
    start = (rows.ctypes, signs.ctypes, inverse.ctypes)
    return _run("exchange.c", Q, B, *start, ctypes.c_double(GAP), warm)


def euler(A: Floats, B: Floats) -> Timing:
    """euler.c, for as many sweeps as the core makes."""
    settings = map(ctypes.c_double, (EULER_P, EULER_STEP))
    return _run("euler.c", A, B, *settings, EULER_SWEEPS)


def _run(source: str, A: Floats, B: Floats, *settings: object) -> Timing:
    """Each b takes microseconds, so the least of many passes is its time undisturbed."""
    m, n = A.shape
    columns, B = np.ascontiguousarray(A.T), np.ascontiguousarray(B)
    X, seconds, scratch = np.full((len(B), n), np.nan), np.empty((PASSES, len(B))), np.empty(m)
    for times in seconds:
        arrays = (array.ctypes for array in (columns, B, X, times, scratch))
        _library(source).solve_many(len(B), m, n, *arrays, *settings)
    latencies = seconds.min(axis=0)
    return Timing(source, X, latencies, float(latencies.mean()))


@cache
def _library(source: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        compiled, library = f"{folder}/peer.o", f"{folder}/peer.so"
        path = Path(__file__).with_name(source)
        subprocess.run(["cc", *FLAGS, "-fPIC", "-c", path, "-o", compiled], check=True)
        # Linking with -ffast-math would make this whole process flush subnormal numbers.
        subprocess.run(["cc", "-shared", compiled, "-o", library, "-lm"], check=True)
        return ctypes.CDLL(library)
