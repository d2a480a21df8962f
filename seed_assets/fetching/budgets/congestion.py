"""Concurrency that backs off when a host is overloaded, and recovers when it is not."""

_ROUND = 10
_NOTICEABLE = 0.1  # seconds


class Window:
    """How many requests a host gets at once. It is judged in rounds of replies, so that no single one decides."""

    def __init__(self, ceiling: int) -> None:
        self.size = self._ceiling = ceiling
        self._round: list[tuple[float, float]] = []
        self._stale = 0  # replies still to come to requests that were made before the last cut
        self._usual = float("inf")
        self._before_cut: tuple[int, float] | None = None

    def refused(self) -> None:
        """One fewer for each 429 or 503 leaves just as many as the host did accept."""
        self.size = max(1, self.size - 1)
        self._round.clear()
        self._before_cut = None

    def answered(self, at_least: float, at_most: float) -> None:
        """A busy caller sees a reply late, so its latency is only known to lie between two bounds."""
        if self._stale:
            self._stale -= 1
            return
        self._round.append((at_least, at_most))
        if len(self._round) >= max(_ROUND, self.size):
            lows, highs = map(sorted, zip(*self._round, strict=True))
            self._round.clear()
            self._judge(lows[len(lows) // 4], highs[len(highs) // 2])

    def _judge(self, quick: float, median: float) -> None:
        """Latency has risen only if even the quicker replies are slow."""
        before, self._before_cut = self._before_cut, None
        self._usual = min(self._usual, median)
        if quick <= 2 * self._usual + _NOTICEABLE:
            self.size = min(self._ceiling, self.size + max(1, self.size // 4))
        elif before and quick > 0.8 * before[1]:
            # Fewer requests did not help, so it is these pages that are slow and not the host.
            self.size, self._usual = before[0], median
        elif self.size == 1:
            self._usual = median
        else:
            self._before_cut, self._stale = (self.size, quick), self.size
            self.size //= 2
