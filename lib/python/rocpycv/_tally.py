"""Warnings about inputs, gathered so that one which many share is given once, with a count."""

import warnings
from collections import Counter

from rocpycv.errors import InputWarning


class Tally:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first_titles: dict[str, str] = {}

    def add(self, text: str, title: str = "") -> None:
        """A text that has been told already is not told again."""
        if text in self._counts or text not in self._first_titles:
            self._first_titles.setdefault(text, title)
            self._counts[text] += 1

    def tell(self, stacklevel: int) -> None:
        counts, self._counts = self._counts, Counter()
        for text, count in counts.items():
            title = self._first_titles[text]
            message = f"{title}: {text}" if title else text
            message += f" ({count} inputs in all)" * (count > 1)
            warnings.warn(message, InputWarning, stacklevel=stacklevel + 1)
