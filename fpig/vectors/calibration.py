"""Finding the cheapest search settings that deliver a recall, by trying them on queries."""

import math
from typing import Any, NamedTuple

import numpy as np

from fpig.vectors import holdout
from fpig.vectors.families import without_families
from fpig.vectors.searcher import Effort, Searcher, Settings
from fpig.vectors.snapshot import Snapshot

_NEIGHBOURS_WANTED = 30_000
_FLOORS = {"gap": 0.05, "margin": 0.002}
_FIRST_GAP, _FIRST_MARGIN = 0.5, 0.05
_CEILING = 50.0
_BISECTIONS = 7
_SHORTFALL = 0.003  # What unlucky queries may cost the recall.
# A row read from anywhere in memory costs about what this many bytes of a scan do, on top of
# twice its own bytes.
_ROW_OVERHEAD = 1_000


class Goal(NamedTuple):
    """What settings are calibrated for."""

    level: int  # They serve any k up to this.
    recall: float
    n_probe: int  # 0 if the cells to probe are to be calibrated too.


class Wish(NamedTuple):
    """What the user has asked for. A count is 0 if it is left to calibration."""

    recall: float
    n_probe: int
    shortlist: int

    @property
    def needs_tuning(self) -> bool:
        return self.recall < 1 and not (self.n_probe and self.shortlist)

    def tune(self, snapshot: Snapshot, levels: set[int]) -> None:
        """Calibrate for each level, unless the snapshot remembers the result."""
        for goal in (Goal(level, self.recall, self.n_probe) for level in levels):
            if self.needs_tuning and goal not in snapshot.tuning.found:
                snapshot.tuning.found[goal] = _calibrate(snapshot, goal)

    def settings(self, snapshot: Snapshot, k: int) -> Settings:
        level, gap, margin = k, 0.0 if self.n_probe else math.inf, math.inf
        if self.needs_tuning:
            found = snapshot.tuning.found
            levels = [goal.level for goal in list(found) if goal[1:] == (self.recall, self.n_probe)]
            level = min([usual_level(k), *(level for level in levels if level >= k)])
            self.tune(snapshot, {level})
            gap, margin = found[Goal(level, self.recall, self.n_probe)]
        n_probe = min(self.n_probe or 1, len(snapshot.cells))
        if gap == math.inf:
            gap, n_probe = 0.0, len(snapshot.cells)
        shortlist = self.shortlist and min(max(self.shortlist, -(-k // n_probe)), len(snapshot))
        return Settings(gap, margin, min(level, len(snapshot)), n_probe, shortlist)


def usual_level(k: int) -> int:
    """Round k up to 10, 20, 50, 100, 200 and so on, so that few calibrations serve all."""
    decade = 10 ** max(1, len(str(k)) - 1)
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= k)


def _calibrate(snapshot: Snapshot, goal: Goal) -> tuple[float, float]:
    """Return the gap and the margin for a goal."""
    if len(snapshot.tuning.examples):
        return _cheapest(snapshot, snapshot.tuning.examples, 0, goal)
    queries, copies = _held_out(snapshot)
    gap, margin = _cheapest(snapshot, queries, copies, goal)
    if margin < math.inf and (strangers := without_families(snapshot, queries, copies)):
        other_gap, other_margin = _cheapest(*strangers, 0, goal)
        return max(gap, other_gap), max(margin, other_margin)
    return gap, margin


def _cheapest(
    snapshot: Snapshot, queries: np.ndarray, copies: np.ndarray | int, goal: Goal
) -> tuple[float, float]:
    """Return the least gap and margin that serve some queries, each held `copies` times."""
    copies = np.broadcast_to(copies, len(queries))
    if len(queries) < holdout.FEWEST or goal.level * 2 > len(snapshot):
        return (0.0 if goal.n_probe else math.inf), math.inf
    # Recall at a large k varies less from query to query.
    count = max(250, _NEIGHBOURS_WANTED // goal.level)
    trial = _Trial(snapshot, queries[:count], copies[:count], goal)
    loss = 1 - goal.recall
    settings = trial.widest
    if not goal.n_probe:
        # Each stage may lose neighbours in proportion to what it costs.
        settings = trial.least(trial.least(settings, "gap", 0.7 * loss), "margin", loss)
        share = min(max(trial.scan_share(settings), 0.4), 0.9)
        if abs(share - 0.7) > 0.1:
            settings = trial.least(trial.least(trial.widest, "gap", share * loss), "margin", loss)
    else:
        settings = trial.least(settings, "margin", loss)
    settings = trial.confirmed(settings, loss)
    return settings.gap, settings.margin


def _held_out(snapshot: Snapshot) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct held-out rows in a random order, and how often the index holds each."""
    slots = snapshot.live_slots()
    numbers = holdout.draws(snapshot.rows.vectors, slots)
    is_held = numbers < snapshot.holdout_share
    _, firsts, copies = np.unique(numbers[is_held], return_index=True, return_counts=True)
    is_usable = copies * 2 <= len(slots)
    queries = snapshot.rows.vectors[slots[is_held][firsts[is_usable]]]
    return queries.astype(np.float32), copies[is_usable]


class _Trial:
    """Queries, with their true neighbours as found by widening the search until none is new."""

    def __init__(
        self, snapshot: Snapshot, queries: np.ndarray, copies: np.ndarray, goal: Goal
    ) -> None:
        self._snapshot, self._queries, self._copies, self._k = snapshot, queries, copies, goal.level
        self._everyone = np.arange(len(queries))
        n_probe = min(goal.n_probe or 1, len(snapshot.cells))
        self.widest = Settings(
            0 if goal.n_probe else _FIRST_GAP, _FIRST_MARGIN, goal.level, n_probe
        )
        self._truth, self._work = self._search(self.widest, self._everyone)
        for knob in ["margin"] if goal.n_probe else ["gap", "margin"]:
            self._widen(knob, min((1 - goal.recall) / 8, 0.004))

    def least(self, settings: Settings, knob: str, loss: float) -> Settings:
        """Lower one setting as far as loses at most a share of the neighbours."""
        low, high = _FLOORS[knob], getattr(settings, knob)
        fewest, most = np.zeros(len(self._queries)), np.ones(len(self._queries))
        if settings != self.widest:
            most = self._recalls(settings, self._everyone)
        for _ in range(_BISECTIONS):
            middle = math.sqrt(low * high)
            # A query that does alike at both ends need not be asked again.
            recalls, unsure = most.copy(), np.flatnonzero(fewest < most)
            recalls[unsure] = self._recalls(_with(settings, knob, middle), unsure)
            if _is_enough(recalls, loss):
                high, most = middle, recalls
            else:
                low, fewest = middle, recalls
        return _with(settings, knob, high)

    def confirmed(self, settings: Settings, loss: float) -> Settings:
        """Ask all queries again, as a wider margin does not always find more; widen if need be."""
        while settings != self.widest and not _is_enough(
            self._recalls(settings, self._everyone), loss
        ):
            settings = settings._replace(
                gap=min(1.05 * settings.gap, self.widest.gap),
                margin=min(1.2 * settings.margin, self.widest.margin),
            )
        return settings

    def scan_share(self, settings: Settings) -> float:
        """Return the share of a search's cost that goes into scanning cells."""
        work = self._search(settings, self._everyone[:200])[1]
        router, row_bytes = self._snapshot.router, self._snapshot.rows.vectors[0].nbytes
        scan = router.rank * (work.cells * router.depth + work.scanned)
        return scan / (scan + work.reranked * (2 * row_bytes + _ROW_OVERHEAD))

    def _search(self, settings: Settings, which: np.ndarray) -> tuple[np.ndarray, Effort]:
        """Return some queries' distances, but for those to themselves, and the work."""
        distances, work = np.empty((len(which), self._k)), np.zeros(3, np.int64)
        for copies in np.unique(self._copies[which]).tolist():
            alike = self._copies[which] == copies
            found = Searcher(self._snapshot, self._k + copies, settings).run(
                self._queries[which[alike]]
            )
            distances[alike] = found[0][:, copies:]
            work += found[2]
        return distances, Effort(*work.tolist())

    def _recalls(self, settings: Settings, which: np.ndarray) -> np.ndarray:
        return (self._search(settings, which)[0] <= self._truth[which, -1:]).mean(axis=1)

    def _widen(self, knob: str, tolerance: float) -> None:
        """Raise a setting until half as much work again finds next to nothing."""
        counter = "scanned" if knob == "gap" else "reranked"
        all_rows = len(self._snapshot) * len(self._queries)
        settled, settled_work = self._truth, getattr(self._work, counter)
        while getattr(self.widest, knob) < _CEILING:
            self.widest = _with(self.widest, knob, 1.6 * getattr(self.widest, knob))
            self._truth, self._work = self._search(self.widest, self._everyone)
            work = getattr(self._work, counter)
            if work >= (all_rows if knob == "gap" else self._work.scanned):
                return
            if np.mean(settled > self._truth[:, -1:]) > tolerance:
                settled, settled_work = self._truth, work
            elif work >= 1.5 * settled_work:
                return


def _is_enough(recalls: np.ndarray, loss: float) -> bool:
    # Two standard errors, and more for failures too rare to show in so few queries.
    doubt = 2 * math.sqrt(recalls.var() / len(recalls) + len(recalls) ** -2)
    return bool(recalls.mean() - max(doubt - _SHORTFALL, 0) >= 1 - loss)


def _with(settings: Settings, knob: str, value: Any) -> Settings:
    return settings._replace(**{knob: value})
