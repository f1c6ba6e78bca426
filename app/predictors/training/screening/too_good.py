"""A column that nearly gives the target alone, where nothing shows that it is known in time."""

from collections.abc import Sequence

import numpy as np

from app.engine.estimators.linear import left_over
from app.engine.estimators.sampling import sample_rows
from app.engine.ranks import mid_ranks, standard_ranks
from app.engine.validation.metrics import row_losses
from app.infra.messages.message import Message
from app.predictors.quality.assessment import Outcomes
from app.predictors.training.screening.evidence import MAX_ROWS
from app.predictors.training.screening.explaining_away import MIN_ROWS, curves_of
from app.predictors.training.training_set import TrainingSet

# What one column leaves of a score's variance, and of the pairs that it should put in order.
LEFT_OVER, MISRANKED = 0.11, 0.02
TWINS = 0.98
# The factor by which the squared error or the log loss must rise without it.
RISE = 2


def too_good(data: TrainingSet, trusted: set[str]) -> list[int]:
    """The best feature and its twins, if it is too good to be true."""
    rows = sample_rows(len(data.actual), 3 * MAX_ROWS, np.random.default_rng(0))
    codes, y = data.codes[rows], (data.actual if data.scores is None else data.scores)[rows]
    shares = {}
    for j, feature in enumerate(data.features):
        known = ~np.isnan(codes[:, j])
        x, own = codes[known, j], y[known]
        if feature.name in trusted or len(x) < max(MIN_ROWS, len(y) / 2) or np.ptp(own) == 0:
            continue
        curves = curves_of(x, is_ranked=feature.is_ranked)
        if data.scores is not None:
            left, spare = left_over(curves, own)
            shares[j] = left / max(spare, 1e-9) / own.var() / LEFT_OVER if spare else np.inf
            continue
        cases = own[:, None] == np.unique(own)
        fitted = curves @ np.linalg.lstsq(curves, 1.0 * cases)[0]
        places = [mid_ranks(f.round(9))[c].mean() for f, c in zip(fitted.T, cases.T, strict=True)]
        areas = (places - cases.mean(axis=0) / 2) / (1 - cases.mean(axis=0))
        shares[j] = (1 - areas.mean()) / MISRANKED / (1 if cases.shape[1] == 2 else 2)
    if not shares or shares[best := min(shares, key=shares.__getitem__)] > 1:
        return []
    ranks = standard_ranks(codes)
    return [j for j in shares if j == best or abs(ranks[:, j] @ ranks[:, best]) > TWINS * len(y)]


def doubt_notices(names: Sequence[str], outcomes: Outcomes, without: Outcomes) -> list[Message]:
    """None if the other columns do nearly as well."""
    own, rival = (row_losses(each.y, each.predicted).mean() for each in (outcomes, without))
    if rival < RISE * own:
        return []
    metric = "accuracy" if outcomes.target.classes else "mae"
    id = "too_good.classes" if outcomes.target.classes else "too_good"
    figures = {"own": outcomes.metrics()[metric].value, "without": without.metrics()[metric].value}
    return [Message(id, columns=names, target=outcomes.target.name, **figures)]
