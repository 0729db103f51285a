"""The default method: a least-squares start, then whatever the criterion needs."""

from fpgafit.golden.formats import Floats
from fpgafit.golden.solver.exchange import exchange
from fpgafit.golden.solver.formats import MAX_SQUARES, RESOLUTION, SUM, TINY, Weighting
from fpgafit.golden.solver.job import Job
from fpgafit.golden.solver.params import RESIDUAL, SAMPLE
from fpgafit.golden.solver.registers import Norm, Status
from fpgafit.golden.solver.scalar import ceiling, each, inverse_root, total
from fpgafit.golden.solver.smoothing import smooth


def solve(job: Job) -> Status:
    if job.engine.peak == 0:
        return Status.CONVERGED
    _fill_range(job)
    if not _remove_trend(job):
        # The fit is exact as far as the core can tell, which proves nothing.
        job.upper = total(total(job.engine.peak), job.margin, 1 / RESIDUAL.one)
        job.keep()
        return Status.PRECISION_LIMIT
    if job.setup.norm is not Norm.L2 and not exchange(job):
        smooth(job)
    return job.verdict()


def _fill_range(job: Job) -> None:
    """Scale up a b that uses few of its 32 bits."""
    lsb = 1 / SAMPLE.one
    while (peak := total(job.engine.peak)) < 1 / 4:
        shrink = ceiling(total(peak, TINY))
        job.base, lsb = total(job.base * shrink), total(lsb / shrink)
        job.engine.rescale(1 / shrink)
    job.margin = total(job.setup.constants.input_error * lsb, 1 / SUM.one)


def _remove_trend(job: Job) -> bool:
    """Take least-squares steps until they have nothing to add. False if r sinks into the margin.

    One step is good to about 13 bits, so a b that is far larger than its residual takes several.
    """
    engine, constants = job.engine, job.setup.constants
    gradient = job.gradient(engine.weigh(Weighting.LINEAR, 1.0).y, deep=False)
    while True:
        job.move(each(gradient * constants.projection))
        job.commit()
        peak = total(engine.peak)
        if total(peak, -2 * job.margin) < 0:
            return False
        job.zoom(peak)
        if peak < 2.0**-8:
            gradient = job.gradient(engine.weigh(Weighting.LINEAR, 1.0).y, deep=False)
        elif job.setup.norm is Norm.L2:
            gradient, _, rms = job.squares()
            if _bound_squares(job, gradient, rms):
                return True
        else:
            return True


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
