"""A small wrapper around SciPy's integer program solver, with soft limits."""

from collections.abc import Iterable
from math import inf

lazy from scipy.optimize import Bounds, LinearConstraint, milp
lazy from scipy.sparse import csr_array

# A draft is solved in well under a second. At this limit, the best choice found so far is taken.
TIME_LIMIT_SECONDS = 10


class IntegerProgram:
    """Maximises the sum of each variable's gain times its value."""

    def __init__(self) -> None:
        self._variables: list[tuple[float, float, bool]] = []
        self._cells: list[tuple[float, int, int]] = []
        self._bounds: list[tuple[float, float]] = []

    def choice(self, gain: float) -> int:
        """Adds a binary variable and returns its index."""
        self._variables.append((gain, 1, True))
        return len(self._variables) - 1

    def _slack_variable(self, gain: float) -> int:
        self._variables.append((gain, inf, False))
        return len(self._variables) - 1

    def limit(self, choices: Iterable[int], least: float = -inf, most: float = inf) -> None:
        self._cells += [(1, len(self._bounds), choice) for choice in choices]
        self._bounds.append((least, most))

    def soft_minimum(self, choices: Iterable[int], least: int, cost: float) -> None:
        """Adds a penalty of `cost` for each choice short of `least`."""
        self.limit([*choices, self._slack_variable(-cost)], least=least)

    def soft_maximum(self, choices: Iterable[int], beyond: int, cost: float) -> None:
        """Adds a penalty of `cost` for each choice over `beyond`."""
        self._cells.append((-1, len(self._bounds), self._slack_variable(-cost)))
        self.limit(choices, most=beyond)

    def solve(self) -> set[int] | None:
        """The indexes of the chosen variables, or None if the hard limits cannot all be met."""

        if not self._cells:
            return set()
        gains, highest, whole = zip(*self._variables, strict=True)
        values, rows, columns = zip(*self._cells, strict=True)
        matrix = csr_array((values, (rows, columns)), shape=(len(self._bounds), len(gains)))
        result = milp(
            [-gain for gain in gains],
            integrality=whole,
            bounds=Bounds(0, highest),
            constraints=LinearConstraint(matrix, *zip(*self._bounds, strict=True)),
            # Presolve finds little to remove here and takes several times as long as the search.
            options={"mip_rel_gap": 0, "presolve": False, "time_limit": TIME_LIMIT_SECONDS},
        )
        return None if result.x is None else {n for n, value in enumerate(result.x) if whole[n] and value > 0.5}
