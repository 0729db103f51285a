"""Linearise a thermistor: the polynomial with the smallest worst error, beside least squares.

Run `python examples/linearise.py [PICTURE]`. The calibration run is synthetic.
"""

import sys
from pathlib import Path

import numpy as np

import fpgafit
from fpgafit import plots
from fpgafit.tables import read_table

DEGREE = 5

volts, celsius = read_table(Path(__file__).with_name("thermistor.csv")).numbers([0, 1]).T
A = np.vander(volts, DEGREE + 1, increasing=True)
fits = {"minimax": fpgafit.solve(A, celsius), "least squares": fpgafit.solve(A, celsius, norm="l2")}

with plots.figure(sys.argv[1] if sys.argv[1:] else "linearise.png") as (axes,):
    for name, fit in fits.items():
        print(f"{name}: worst error {np.abs(fit.residuals).max():.4f} C")
        axes.plot(celsius, fit.residuals, label=name)
    band = fits["minimax"].objective
    axes.axhspan(-band, band, alpha=0.12)
    axes.set(title=f"A thermistor's error after a degree-{DEGREE} polynomial")
    axes.set(xlabel="temperature, °C", ylabel="error, °C")
    axes.legend()
