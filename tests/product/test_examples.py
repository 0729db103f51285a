"""The four examples run on the simulated cores, and hold their own beside the usual tools."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import ConvexHull

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs an example, and returns the numbers on each line that it prints, and its globals."""

    def run_example(name):
        monkeypatch.setattr("sys.argv", [name, str(tmp_path / "picture.png")])
        names = runpy.run_path(str(EXAMPLES / name))
        assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
        lines = capsys.readouterr().out.splitlines()
        return [[*map(float, re.findall(r"-?\d+\.\d+", line))] for line in lines], names

    return run_example


def test_linearise(run):
    ([minimax], [least_squares]), _ = run("linearise.py")
    assert minimax < 0.7 * least_squares


def test_flatness_is_the_width_of_the_convex_hull(run):
    ([zone], [least_squares]), names = run("flatness.py")
    points = names["plate"]
    # The narrowest direction is normal to two hull edges, whether they meet in a face or not.
    faces = ConvexHull(points).simplices
    ends = np.unique(np.sort(np.concatenate([faces[:, :2], faces[:, 1:], faces[:, ::2]])), axis=0)
    edges = points[ends[:, 0]] - points[ends[:, 1]]
    normals = np.cross(edges[:, None], edges).reshape(-1, 3)
    normals = normals[np.linalg.norm(normals, axis=1) > 1]
    widths = np.ptp(points @ normals.T, axis=0) / np.linalg.norm(normals, axis=1)
    assert zone == pytest.approx(1000 * widths.min(), rel=1.2e-3)
    assert zone < least_squares


def test_fir(run):
    (ours, remez), names = run("fir.py")
    assert ours == pytest.approx(remez, rel=0.01)
    np.testing.assert_allclose(*names["filters"].values(), atol=1e-4)


def test_classifier(run):
    ([ours], [peer]), _ = run("classifier.py")
    assert ours > max(peer - 0.02, 0.93)
