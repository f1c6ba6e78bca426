"""python -m benchmarks.traps DATA_FOLDER [caught] [lost] [refused] [time] [--seed N]

Trainings use `linear`, since screening is the same for every algorithm; `time` uses `auto`.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from app.infra.errors import InvalidInputError
from app.predictors.artifact import Artifact
from app.predictors.inference.predictor import Predictor
from app.predictors.inputs.alignment import locate_features
from app.predictors.inputs.extraction import read_codes
from app.predictors.quality.comparison import Comparison, TrainingRows
from app.predictors.quality.report import ModelReport, Trained
from app.predictors.training.fitting import fit_predictor
from app.predictors.training.grouping import find_groups
from app.predictors.training.planning import check_training
from app.predictors.training.screening.leaks import screen
from app.predictors.training.screening.too_good import too_good
from app.predictors.training.spec import TrainingSpec
from app.predictors.training.timing import find_timing
from app.predictors.training.training_set import build_training_set
from app.tables.table import Table
from benchmarks.measure import markdown_table, timed
from benchmarks.traps.planting import (
    IN_THIS_TERM,
    IN_TRAINING,
    Planted,
    Rng,
    Trap,
    coded,
    drifting,
    lettered,
    replicated,
)
from benchmarks.traps.sources import TARGET, Source, real, synthetic, table_of

SIZES = (200, 30)
TRIALS = 100
SPEC = TrainingSpec(target=TARGET, algorithm="linear", effort="fast")
# Left out for what the profile shows, and not by screening.
NOT_SCREENED = ("constant", "empty", "id", "text", "sensitive", "not_in_for_dataset")

Sources = dict[str, Source]
# From last term and this term to "stopped", "doubted" or "missed".
Trial = Callable[[Source, Source, Rng], str]


def train(past: pl.DataFrame, present: pl.DataFrame | None = None) -> Trained:
    return fit_predictor(
        table_of(past), SPEC, future=None if present is None else table_of(present)
    )


def compare(trained: Trained, rows: pl.DataFrame) -> Comparison:
    """What a batch does before it scores."""
    artifact, table = Artifact.from_bytes(trained.artifact), table_of(rows)
    predictor = Predictor.from_artifact(artifact)
    codes = read_codes(table, locate_features(table.names, predictor.features).places)[0]
    return TrainingRows.from_artifact(artifact).compare(predictor, codes)


def doubted(report: ModelReport) -> list[str]:
    return [c for n in report.notices if n.code == "too_good" for c in n.facts["columns"]]


def halves(source: Source, rows: int, rng: np.random.Generator) -> tuple[Source, Source]:
    """Last term's rows and this term's: as many, if the table has them."""
    order = rng.permutation(len(source.frame))
    rows = min(rows, 2 * len(order) // 3)
    return source.take(order[:rows]), source.take(order[rows : 2 * rows])


def gradebooks(sources: Sources, rng: np.random.Generator) -> Iterator[Source]:
    """Synthetic and real ones in turn."""
    marked = [source for source in sources.values() if source.marks]
    for trial in range(TRIALS):
        yield marked[trial // 2 % len(marked)] if trial % 2 else synthetic(rng)


def in_training(planted: Planted) -> str:
    try:
        report = train(planted.past, planted.present).report
    except InvalidInputError as error:
        if error.code != "no_features":
            raise
        return "stopped"
    used = {feature.name for feature in report.features}.intersection(planted.traps)
    return "missed" if used.difference(doubted(report)) else "doubted" if used else "stopped"


def in_a_batch(planted: Planted) -> str:
    assert planted.present is not None
    drift = compare(train(planted.past), planted.present).drift
    own = [each for each in drift if each.column in planted.traps]
    if all(each.misleads for each in own):
        return "stopped"
    return "doubted" if all(each.other_footing for each in own) else "missed"


def _shown(
    plant: Callable[[Source, Rng], pl.DataFrame], is_seen: Callable[[Table, ModelReport], object]
) -> Trial:
    def trial(past: Source, _: Source, rng: Rng) -> str:
        table = table_of(plant(past, rng))
        return "stopped" if is_seen(table, fit_predictor(table, SPEC).report) else "missed"

    return trial


def _judged(trap: Trap, judge: Callable[[Planted], str]) -> Trial:
    return lambda past, present, rng: judge(trap(past, present, rng))


def trials() -> dict[str, Trial]:
    kinds = {name: _judged(trap, in_training) for name, trap in IN_TRAINING.items()}
    for place, judge in (("`for_dataset`", in_training), ("a batch", in_a_batch)):
        kinds |= {f"{name}, in {place}": _judged(t, judge) for name, t in IN_THIS_TERM.items()}
    return kinds | {
        "Readings of one sample": _shown(
            replicated, lambda _, r: r.validation.keep_together == "z"
        ),
        "Drift": _shown(drifting, lambda _, report: report.time_column == "z"),
        "Code for missing": _shown(
            coded, lambda table, _: any(each.code == "missing_codes" for each in table.notices)
        ),
    }


def caught(sources: Sources, seed: int) -> str:
    """Stopped: left out, or the batch refused. Named: by the verdict, or as barely used."""
    lines, totals = [], {rows: Counter[str]() for rows in SIZES}

    def shares(counts: Counter[str]) -> list[str]:
        return [
            f"{1 - counts['missed'] / counts.total():.1%}",
            f"{counts['doubted'] / counts.total():.1%}",
        ]

    for index, (name, trial) in enumerate(trials().items()):
        lines.append([name])
        for rows in SIZES:
            rng = np.random.default_rng([seed, index, rows])
            counts = Counter(trial(*halves(s, rows, rng), rng) for s in gradebooks(sources, rng))
            totals[rows] += counts
            lines[-1] += shares(counts)
    lines.append(["**All**", *(share for rows in SIZES for share in shares(totals[rows]))])
    headers = [header for rows in SIZES for header in (f"Caught, {rows} rows", "Only named")]
    return markdown_table(["Trap", *headers], lines)


def coarsened(sources: Sources) -> Iterator[Source]:
    """The hardest honest tables: a mark close to the target, with either of them cut into bands."""
    for source in (source for source in sources.values() if source.marks):
        frame, last = source.frame, source.marks[-1]
        yield Source(frame.with_columns(**{last: lettered(frame[last].to_numpy())}))
        yield Source(frame.with_columns(pl.col(TARGET) >= 10))


def lost(sources: Sources, seed: int) -> str:
    """Half of the trainings have other rows of the same table as `for_dataset`."""
    lines = []
    for rows in (*SIZES, 2000):
        rng, counts = np.random.default_rng([seed, rows]), Counter[str]()
        tables = [*sources.values(), *coarsened(sources)] * (2 if rows > 200 else 10)
        for trial, source in enumerate([*tables, *(synthetic(rng) for _ in tables)]):
            past, present = halves(source, rows, rng)
            try:
                report = train(past.frame, present.frame if rng.random() < 0.5 else None).report
            except InvalidInputError as error:
                counts[error.code] += 1
                continue
            gone = [each for each in report.excluded if each.code not in NOT_SCREENED]
            kind = "real" if trial < len(tables) else "synthetic"
            counts.update({kind: len(report.features) + len(gone), f"{kind} lost": len(gone)})
            counts.update(trainings=1, doubted=bool(doubted(report)))
        shares = [f"{counts[f'{k} lost']} of {counts[k]:,}" for k in ("real", "synthetic")]
        verdicts = f"{counts['doubted']} of {counts['trainings']}"
        lines.append([f"Up to {rows:,}", *shares, verdicts, counts["no_features"]])
    headers = ["Rows", "Real columns lost", "Synthetic columns lost", "Too good", "Refused"]
    return markdown_table(headers, lines)


def refused(sources: Sources, seed: int) -> str:
    """Each model learns from half of a table, or for a later cohort from the earlier ones."""
    rng, trials, refusals = np.random.default_rng(seed), Counter[str](), Counter[str]()

    def score(kind: str, trained: Trained, source: Source, rows: np.ndarray) -> None:
        trials[kind] += 1
        refusals[kind] += compare(trained, source.frame[rows]).objection is not None

    tables = [*sources.values()] * 4
    for source in [*tables, *(synthetic(rng) for _ in tables)]:
        past, present = halves(source, len(source.frame) // 2, rng)
        trained, count = train(past.frame), len(present.frame)
        assert present.standing is not None
        weakest = np.lexsort((rng.random(count), present.standing))[: count // 3]
        for _ in range(5):
            score("Random class of 25", trained, present, rng.permutation(count)[:25])
        score("The weakest third", trained, present, weakest)
        score("25 of the weakest third", trained, present, rng.permutation(weakest)[:25])
        if source.is_later is not None:
            trained = train(source.frame.filter(~source.is_later))
            later = rng.permutation(np.flatnonzero(source.is_later))
            score("A later cohort", trained, source, later[: rng.choice([25, 100, len(later)])])
    lines = [[kind, trials[kind], f"{refusals[kind] / trials[kind]:.1%}"] for kind in trials]
    return markdown_table(["Honest class", "Batches", "Refused"], lines)


def time(sources: Sources, seed: int) -> str:
    """All the checks before the fit, as a share of a whole training with `auto`."""

    def checks(table: Table, spec: TrainingSpec) -> float:
        plan = check_training(spec, table.columns, table.row_count)
        data = build_training_set(table, plan)

        def run() -> None:
            grouping, grouped = find_groups(table, plan, data)
            screened = screen(table, plan, grouped, None)
            too_good(find_timing(table, plan, screened, grouping.groups)[1], set())

        return timed(run, 3)[0]

    rng, spec, lines = np.random.default_rng(seed), TrainingSpec(target=TARGET), []
    tables = {f"Synthetic, {n:,} rows": synthetic(rng, n) for n in (30, 200, 20_000)} | sources
    for name, source in tables.items():
        table = table_of(source.frame)
        whole, own = timed(partial(fit_predictor, table, spec))[0], checks(table, spec)
        lines.append([name, whole, own, f"{own / whole:.1%}"])
    return markdown_table(["Table", "Training, CPU s", "Checks", "Share"], lines)


def main() -> None:
    parts = {part.__name__: part for part in (caught, lost, refused, time)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    sources = real(arguments.folder)
    with threadpool_limits(1):
        for name in arguments.parts or parts:
            print(parts[name](sources, arguments.seed), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
