"""An equiripple low-pass FIR filter from a weighted minimax fit, beside scipy.signal.remez.

Run `python examples/fir.py [PICTURE]`. It needs SciPy.

A symmetric filter's response is a sum of cosines, so its design is a linear fit on a grid.
"""

import sys

import numpy as np
from scipy import signal

import fpgafit
from fpgafit import plots

TAPS = 31
PASS_EDGE, STOP_EDGE = 0.2, 0.27  # In cycles a sample.
STOP_WEIGHT = 10

grid = np.concatenate([np.linspace(0, PASS_EDGE, 240), np.linspace(STOP_EDGE, 0.5, 272)])
passes = grid <= PASS_EDGE
cosines = np.cos(2 * np.pi * np.outer(grid, np.arange(TAPS // 2 + 1)))
x = fpgafit.solve(cosines, 1.0 * passes, weights=np.where(passes, 1, STOP_WEIGHT)).x

filters = {
    "fpgafit": np.concatenate([x[:0:-1] / 2, x[:1], x[1:] / 2]),
    "remez": signal.remez(TAPS, [0, PASS_EDGE, STOP_EDGE, 0.5], [1, 0], weight=[1, STOP_WEIGHT]),
}

with plots.figure(sys.argv[1] if sys.argv[1:] else "fir.png") as (axes,):
    for style, (name, taps) in zip(("-", "--"), filters.items(), strict=True):
        f, response = signal.freqz(taps, worN=8192, fs=1)
        gain = np.abs(response)
        ripple, leak = np.abs(gain[f <= PASS_EDGE] - 1).max(), gain[f >= STOP_EDGE].max()
        print(f"{name}: pass-band ripple {ripple:.5f}, stop band {20 * np.log10(leak):.2f} dB")
        axes.plot(f, 20 * np.log10(gain), style, label=name)
    axes.set(title=f"A {TAPS}-tap equiripple low-pass filter", ylim=(-80, 5))
    axes.set(xlabel="frequency, cycles a sample", ylabel="gain, dB")
    axes.legend()
