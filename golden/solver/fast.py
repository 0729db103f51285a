"""The default method: a least-squares start, then whatever the criterion needs."""

from fpgafit.golden.formats import Floats
from fpgafit.golden.solver.exchange import Exchange
from fpgafit.golden.solver.formats import FULL_RANGE, MAX_SQUARES, RESOLUTION, SUM, TINY, Weighting
from fpgafit.golden.solver.job import Job
from fpgafit.golden.solver.params import RESIDUAL, SAMPLE
from fpgafit.golden.solver.registers import Norm, Status
from fpgafit.golden.solver.scalar import ceiling, each, inverse_root, total
from fpgafit.golden.solver.smoothing import smooth


def solve(job: Job) -> Status:
    if job.engine.peak == 0:
        return Status.CONVERGED
    _fill_range(job)
    exchange, gradient = Exchange(job), _gradient(job)
    if not exchange.hurries:
        _step(job, gradient)
    elif exchange.hurry(gradient):
        return Status.CONVERGED
    return _remove_trend(job, exchange)


def _fill_range(job: Job) -> None:
    """Scale up a b that uses few of its 32 bits."""
    lsb = 1 / SAMPLE.one
    while (peak := total(job.engine.peak)) < FULL_RANGE:
        shrink = ceiling(total(peak, TINY))
        job.base, lsb = total(job.base * shrink), total(lsb / shrink)
        job.engine.rescale(1 / shrink)
    job.margin = total(job.setup.constants.input_error * lsb, 1 / SUM.one)


def _gradient(job: Job) -> Floats:
    return job.gradient(job.engine.weigh(Weighting.LINEAR, 1.0).y, deep=False)


def _step(job: Job, gradient: Floats) -> None:
    job.move(each(gradient * job.setup.constants.projection))
    job.commit()


def _remove_trend(job: Job, exchange: Exchange) -> Status:
    """Take more least-squares steps until they have nothing to add, and then finish.

    One step is good to about 13 bits, so a b that is far larger than its residual takes several.
    """
    while True:
        peak = total(job.engine.peak)
        if total(peak, -2 * job.margin) < 0:
            # The fit is exact as far as the core can tell, which proves nothing.
            job.upper = total(peak, job.margin, 1 / RESIDUAL.one)
            job.keep()
            return Status.PRECISION_LIMIT
        collapsed = peak < 2.0**-8
        if not collapsed and exchange.finish():
            return Status.CONVERGED
        job.zoom(peak)
        if collapsed:
            gradient = _gradient(job)
        elif job.setup.norm is not Norm.L2:
            smooth(job)
            return job.verdict()
        else:
            gradient, _, rms = job.squares()
            if _bound_squares(job, gradient, rms):
                return job.verdict()
        _step(job, gradient)


def _bound_squares(job: Job, gradient: Floats, rms: float) -> bool:
    """Bound the least-squares optimum where r stands. If that is close, finish the job."""
    constants = job.setup.constants
    job.sweeps += 1
    if job.setup.trace:
        job.emit_sizes(rms, total(job.engine.peak))
    # The optimum is √(rms² - reach²), where reach is the RMS of the part of r that Q can remove.
    scale = total(total(constants.spread * constants.per_row) * constants.radius)
    reach = job.length(each(gradient * scale))
    if total(rms * 2.0**-9, -reach) < 0 and job.sweeps < min(job.setup.max_sweeps, MAX_SQUARES):
        return False
    ratio = total(reach * total(inverse_root(rms)))
    error = total(job.margin, RESOLUTION)
    job.upper = total(rms, error)
    job.lower = total(rms, -error, -ratio * ratio)
    # A last step can only lower the objective, so r need not follow it.
    job.digits, job.worth = each(gradient * constants.projection), job.unit
    job.commit()
    job.keep()
    return True
