"""Fit what stands between a prior's signals and linear readings: units, and wild values.

The model is y = A·(gain·x + offset) + noise, with x from the prior, but for a few wild readings.
A solver forecasts each reading from the others. Regressing y on those forecasts gives the gain
and the offset, and a wild reading is replaced by its forecast. Then the solver runs again. A
signal whose readings fit the prior's own units is usually solved only once.
"""

from torch import Tensor

from genprior.channels import GaussianChannel
from genprior.core.batches import Running
from genprior.solvers.safeguards.attempt import Attempt
from genprior.solvers.safeguards.faintness import has_smaller_units
from genprior.solvers.safeguards.moments import Moments
from genprior.solvers.safeguards.readings import Calibration, Expectation, Readings, Solve
from genprior.solvers.solution import Solution

_MOST_ROUNDS = 12
_LARGER_UNITS = 4.0  # in smaller ones, ink is not far enough from the ground to look wild
_LEAST_RESEMBLANCE = 0.04  # scattered faults seldom reach it
_HIGHER_START = 2.0  # of a second search, in lower bounds on the gain


def calibrate(
    channel: GaussianChannel, prior: Expectation, first: Solution, solve: Solve
) -> tuple[Calibration, Solution]:
    """The best calibration of each signal, and its solution, starting from the ``first``.

    ``solve(channel, rows)`` runs the solver again on the signals in ``rows``.
    """
    readings = Readings.of(channel, prior)
    best = Attempt.of(readings, Calibration.none(channel), first)

    # Search from the prior's own units, or from those of the moments if these are needed.
    calibration, worth_trying = best.proposal(readings)
    moments = Moments.of(readings)
    matched = moments.matched()
    far_off = moments.are_far_off(matched, ~best.is_skilled(prior))
    smaller = has_smaller_units(moments, matched, solve)
    at_once = far_off & ~moments.are_foreseen(best.variance)
    calibration = calibration.with_rows(at_once, matched[at_once])
    best = _refined(readings, best, calibration, (worth_trying | at_once) & ~smaller, solve)

    # Small misses can deceive. Where they have, start again from the moments.
    misled = far_off & ~at_once & (best.has_failed(prior) | best.misses_by_far(readings))
    misled |= smaller | _lost_their_ink(readings, best, matched)
    if len(rows := misled.nonzero()[:, 0]):
        again = _from_start(readings, matched, rows, solve)
        sound = ~again.has_failed(prior)
        best = best.with_rows(rows[sound], again[sound])

    # Coloured rows bound the gain only from below and hardly show its sign, so a search can stall.
    if len(rows := best.calibration.rescales.nonzero()[:, 0]) and readings.are_coloured:
        again = _from_start(readings, moments.at(_HIGHER_START * matched.gain.abs()), rows, solve)
        better = again.is_better(best[rows], prior)
        best = best.with_rows(rows[better], again[better])
    return best.calibration, best.solution


def _lost_their_ink(readings: Readings, best: Attempt, matched: Calibration) -> Tensor:
    """``(B,)``: whether what ``best`` sets aside is the signal itself, in the ``matched`` units.

    Behind a mask, ink on a plain ground can pass for faults, and the blank that is left is forecast
    perfectly. But with ink the readings resemble the mean signal's more, and with faults less.
    """
    larger = (matched.gain / best.calibration.gain).abs()[:, 0] > _LARGER_UNITS
    disputed = best.drops_many_more(matched.wild) & larger
    if not disputed.any():
        return disputed
    kept = Moments.without(readings, matched.wild).resemblance()
    dropped = Moments.without(readings, best.misses.wild).resemblance()
    return disputed & (kept > dropped.clamp_min(_LEAST_RESEMBLANCE))


def _from_start(readings: Readings, start: Calibration, rows: Tensor, solve: Solve) -> Attempt:
    """The best attempt for ``rows`` of a search from ``start``, whatever the prior's own units."""
    readings, start = readings[rows], start[rows]
    first = Attempt.of(readings, start, solve(readings.in_prior_units(start), rows))
    calibration, worth_trying = first.proposal(readings)
    return _refined(readings, first, calibration, worth_trying, lambda y, i: solve(y, rows[i]))


def _refined(
    readings: Readings, best: Attempt, calibration: Calibration, worth_trying: Tensor, solve: Solve
) -> Attempt:
    """``best``, or a better attempt: at ``calibration``, or at what each run then proposes."""
    running = Running(len(calibration.y), calibration.y.device)
    going = running.drop(~worth_trying)
    for _ in range(_MOST_ROUNDS):
        if not running:
            break
        readings, calibration = readings[going], calibration[going]
        solution = solve(readings.in_prior_units(calibration), running.rows)
        attempt = Attempt.of(readings, calibration, solution)
        better = attempt.is_better(best[running.rows], readings.prior)
        best = best.with_rows(running.rows[better], attempt[better])
        calibration, worth_trying = attempt.proposal(readings)
        going = running.drop(~worth_trying)
    return best
