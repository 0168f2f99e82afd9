"""Learning one axis: which data to keep, the GPs on it, and whether to believe them."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.controllers.linear.model import MOST_CROSSTALK, AxisModel
from gp_robust_control.controllers.robust.channel_gp import Regression
from gp_robust_control.controllers.robust.crosstalk import crosstalk_left
from gp_robust_control.controllers.robust.structure import (
    MARGIN,
    dead_time,
    likeliest_noise,
    scan_delay,
    step_response,
)
from gp_robust_control.flight.estimation.axes import (
    FILTERS,
    INPUT,
    MAIN,
    MAX_HISTORY,
    OF_INPUTS,
    SLOW_VELOCITY,
    WIDTH,
    Axis,
)
from gp_robust_control.flight.signals import PERIOD

BLOCK = 40
"""Samples that are judged, kept and forgotten together."""
CAPACITY = 100
"""Blocks kept."""
FEWEST = 6
"""Blocks before a model is believed."""
HELD_OUT = 3
"""The newest blocks, each tested before it is learned."""
INFORMATIVE = 0.15
"""The least rms drive that counts, in units of the axis."""
FAINT = 0.3
"""Drive down to this share of that is kept too, as plain data."""
PLAIN = 5
"""Plain blocks kept for each rich one."""
SURPRISE = 2.5
"""The largest held-out squared error that is accepted, over its predicted variance."""
CHANGE = 12.0
"""Beyond this, in every held-out block, the vehicle has changed."""
HINDSIGHT = 4 * FEWEST
"""Blocks by which the first ones have been tested against the later ones."""
SHORT_HISTORY = 6
"""With smooth commands the scan may find no delay. The history covers this much dead time."""
HALF_LIFE = 240
"""Blocks after which old data is worth half of new data."""
PATIENCE, FRESH_SHARE = 8, 1 / 6
"""A sound model is made again once this many blocks, or this share of all, are new. Fewer would
hardly move it, and no certificate covers a switch of gains. Every block is still tested at once."""
EXPLORE, EXPLORE_MORE = ": explore, or fly briskly along this axis", ": explore more"
"""How every reason ends that more data would remove."""
_OTHERS = OF_INPUTS.stop - OF_INPUTS.start
_CORRECTIONS = 3  # of the crosstalk for one batch; the steps shrink quickly


@dataclass(eq=False)
class SampleBlock:
    """Consecutive steps of one axis."""

    rows: Array
    """(BLOCK, filters, WIDTH + 3): z, with the inputs that the axis feels, and the innovations."""
    rich: bool
    """Whether its drive was more than the state explains, as a single sinusoid is not."""
    others: Array = field(default_factory=lambda: np.zeros((BLOCK, _OTHERS)))
    """The other level axis's `OF_INPUTS`. A saved block has none, and keeps its crosstalk."""
    born: int = 0

    def add_crosstalk(self, share: float) -> None:
        self.rows[..., OF_INPUTS] += share * self.others[:, None]


class AxisLearner:
    """A bounded memory of informative blocks, and the model that they give."""

    def __init__(self, axis: Axis, patience: int = PATIENCE) -> None:
        self.axis, self._patience = axis, patience
        self.changes = 0
        self.crosstalk = 0.0
        self._clock = 0
        self._pending = [
            np.empty((0, len(FILTERS), WIDTH + 3)),
            np.empty(0),
            np.empty((0, _OTHERS)),
        ]
        self._recent: deque[Array] = deque(maxlen=8)
        self.forget()

    @property
    def filter(self) -> int:
        """The one of `FILTERS` that the regressions are on."""
        return self._form[1]

    def forget(self) -> None:
        """Drop all data."""
        self.blocks: list[SampleBlock] = []
        self._waiting: list[SampleBlock] = []
        self._unfitted = 0
        self._form = (0, MAIN, self.axis.tuning.memories[0])
        self.regressions: list[Regression] = []
        self._surprises: deque[float] = deque(maxlen=HELD_OUT)
        self._pending = [each[:0] for each in self._pending]
        self.moments = np.zeros((len(FILTERS), WIDTH + 4, WIDTH + 4))
        self.model = AxisModel.nominal(self.axis, "barely excited" + EXPLORE, self.changes)

    def select(self, steps: Array, drive: Array, others: Array) -> list[SampleBlock]:
        """Cut steps (N, filters, WIDTH + 3) into blocks; return those that `drive` (N,) moved.

        `others` is as in `SampleBlock`, for each step.
        """
        pairs = zip(self._pending, (steps, drive, others), strict=True)
        steps, drive, others = map(np.concatenate, pairs)
        whole = len(drive) // BLOCK * BLOCK
        self._pending = [steps[whole:], drive[whole:], others[whole:]]
        least = INFORMATIVE * self.axis.tuning.unit
        blocks = []
        for start in range(0, whole, BLOCK):
            rows, cause = steps[start : start + BLOCK], drive[start : start + BLOCK]
            self._recent.append(np.column_stack([rows[:, MAIN, :SLOW_VELOCITY], cause]))
            if cause.std() > FAINT * least:
                recent = np.vstack(self._recent)
                recent -= recent.mean(axis=0)
                state, cause = recent[:, :-1], recent[:, -1]
                unexplained = cause - state @ np.linalg.lstsq(state, cause, rcond=None)[0]
                rich = bool(unexplained[-BLOCK:].std() > least)
                blocks.append(SampleBlock(rows.copy(), rich, others[start : start + BLOCK].copy()))
        return blocks

    def learn(self, blocks: list[SampleBlock]) -> int:
        """Take in `blocks`, and say how many were of use."""
        # Feedback on noise alone looks like knowledge once there is enough of it. So plain blocks
        # are rationed, and a hover adds nothing however long it lasts.
        if not blocks or not (self.blocks or any(block.rich for block in blocks)):
            return 0
        fresh = blocks[-HELD_OUT:]
        if len(blocks) > HELD_OUT:
            self._keep(self._as_felt(blocks[:-HELD_OUT]))
            self._refit()
        self._keep(self._held_out(self._as_felt(fresh)))
        self._unfitted += len(blocks)
        due = self._unfitted >= min(self._patience, int(FRESH_SHARE * len(self.blocks)))
        if due or self.model.problem or not self._fits_held_out:
            self._unfitted = 0
            self._refit()
        return len(blocks)

    def _held_out(self, blocks: list[SampleBlock]) -> list[SampleBlock]:
        """Test `blocks` on the model so far, and return those to learn from.

        One that is far off waits. It is dropped as a bump if the next ones fit again; if they do
        not, the vehicle has changed, and learning starts afresh from them.
        """
        accepted: list[SampleBlock] = []
        believed = len(self.blocks) >= FEWEST
        for block in blocks:
            rows = block.rows[:, self.filter]
            if self.regressions:
                self._surprises.append(max(each.surprise(rows) for each in self.regressions))
            if self.regressions and believed and self._surprises[-1] > CHANGE:
                self._waiting.append(block)
            else:
                accepted, self._waiting = [*accepted, block], []
            if len(self._waiting) == HELD_OUT:
                accepted, self.changes = self._waiting, self.changes + 1
                self.forget()
        return accepted

    def _as_felt(self, blocks: list[SampleBlock]) -> list[SampleBlock]:
        for block in blocks if self.crosstalk else ():
            block.add_crosstalk(self.crosstalk)
        return blocks

    def _keep(self, blocks: list[SampleBlock]) -> None:
        for block in blocks:
            block.born = self._clock = self._clock + 1
        self.blocks += blocks
        self._count(blocks, 1)
        self._drop_surplus()

    @property
    def _fits_held_out(self) -> bool:
        return len(self._surprises) == HELD_OUT and sum(self._surprises) <= SURPRISE * HELD_OUT

    def _refit(self) -> None:
        if not self.blocks:
            self.forget()
            return
        rows = self._fit()
        while (spoilt := self._spoilt(rows)) is not None:
            self._count([self.blocks.pop(spoilt)], -1)
            rows = self._fit()
        for _ in range(_CORRECTIONS if self.axis.kind == "tilt" else 0):
            others = np.vstack([block.others for block in self.blocks])
            channel, learned = self.regressions[-1].channel, self.model.channels[-1]
            if not (left := crosstalk_left(channel, learned, rows, others)):
                break
            self._move_crosstalk(min(max(self.crosstalk + left, -MOST_CROSSTALK), MOST_CROSSTALK))
            rows = self._fit()

    def _spoilt(self, rows: Array) -> int | None:
        """One of the first blocks after a change that is far off in hindsight, if there is one.

        Nothing could test them as they came, and what caused the change may have lasted into them.
        """
        if not (self.changes and FEWEST <= len(self.blocks) <= HINDSIGHT):
            return None
        misfits = self.regressions[-1].residuals(rows).reshape(-1, BLOCK).var(axis=1)
        usual = np.median([m for m, block in zip(misfits, self.blocks, strict=True) if block.rich])
        worst = int(misfits[:FEWEST].argmax())
        return worst if misfits[worst] > CHANGE / 2 * usual else None

    def _move_crosstalk(self, crosstalk: float) -> None:
        for block in (*self.blocks, *self._waiting):
            block.add_crosstalk(crosstalk - self.crosstalk)
        self.crosstalk, self.regressions = crosstalk, []
        self.moments[:] = 0.0
        self._count(self.blocks, 1)

    def _fit(self) -> Array:
        """Choose the model's form, and make `model`. Returns the rows that it is of."""
        history, index, memory = self._form
        response = step_response(self.axis, self.moments[MAIN])
        dead = dead_time(response)
        lag, needed = scan_delay(self.axis, self.moments[MAIN], dead + 1)
        if self.axis.kind == "tilt":
            lag, covered = dead, math.ceil(dead)
            needed = max(min(needed, covered + 1), min(covered, SHORT_HISTORY), MARGIN)
        if not needed <= history <= needed + 1:
            history = min(needed, MAX_HISTORY)
        index, memory = likeliest_noise(self.axis, history, (index, memory), self.moments)
        rows = np.vstack([block.rows[:, index] for block in self.blocks])
        if (history, index, memory) != self._form or not self.regressions:
            self._form = history, index, memory
            channels = self.axis.with_filter(index).channels(history, memory)
            self.regressions = [Regression(channel) for channel in channels]
            for regression in self.regressions:
                regression.gp.add(*regression.data(rows))
        rich = sum(block.rich for block in self.blocks)
        self.model = AxisModel(
            history=history,
            filter=index,
            memory=memory,
            channels=tuple(regression.linearised(rows) for regression in self.regressions),
            crosstalk=self.crosstalk,
            delay=lag * PERIOD if rich >= FEWEST else None,
            samples=len(rows),
            hover=rows[:, INPUT].mean(),
            changes=self.changes,
            problem=self._problem(rich, needed, response.sum() > 0),
        )
        return rows

    def _problem(self, rich: int, needed: int, obedient: bool) -> str:
        if rich < FEWEST:
            got, wanted = rich * BLOCK * PERIOD, FEWEST * BLOCK * PERIOD
            return f"barely excited, {got:g} s of the {wanted:g} s needed{EXPLORE}"
        if not obedient:
            return "moves against its command: the sign looks inverted; check the mapping and frame"
        if needed > MAX_HISTORY:
            return "the delay is unclear, or over 0.25 s" + EXPLORE_MORE
        if not self._fits_held_out:
            return "held-out samples do not fit the model's intervals yet" + EXPLORE_MORE
        return ""

    def _drop_surplus(self) -> None:
        """Forget the blocks that say least, old ones sooner."""
        while True:
            plain = [block for block in self.blocks if not block.rich]
            too_plain = len(plain) - PLAIN * (len(self.blocks) - len(plain))
            surplus = too_plain if too_plain > 0 else len(self.blocks) - CAPACITY
            if surplus <= 0:
                return
            candidates = plain if too_plain > 0 else self.blocks
            columns = [*self.axis.states(MAX_HISTORY)[1:], INPUT, -1]  # all but the position
            rows = _with_ones([block.rows[:, MAIN] for block in candidates])[:, columns]
            moments = self.moments[MAIN][np.ix_(columns, columns)]
            precision = np.linalg.inv(moments + np.diag(1e-6 * np.diag(moments) + 1e-12))
            leverage = ((rows @ precision) * rows).reshape(len(candidates), -1).sum(axis=1)
            ages = np.array([self._clock - block.born for block in candidates])
            order = np.argsort(leverage * 0.5 ** (ages / HALF_LIFE), kind="stable")
            dropped = [candidates[index] for index in order[:surplus]]
            self._count(dropped, -1)
            self.blocks = [block for block in self.blocks if block not in dropped]

    def _count(self, blocks: list[SampleBlock], sign: int) -> None:
        if not blocks:
            return
        rows = _with_ones([block.rows for block in blocks]).transpose(1, 0, 2)
        self.moments += sign * (rows.transpose(0, 2, 1) @ rows)
        for regression in self.regressions:
            change = regression.gp.add if sign > 0 else regression.gp.remove
            change(*regression.data(rows[self.filter]))


def _with_ones(parts: list[Array]) -> Array:
    rows = np.concatenate(parts)
    return np.concatenate([rows, np.ones((*rows.shape[:-1], 1))], axis=-1)
