"""How a part tells the parts above it that something happened, without importing them."""

from collections.abc import Callable
from typing import TypeVar

News = TypeVar("News")


class Listeners(list[Callable[[News], None]]):
    """Call it with a function, or use it as a decorator, to have that function told."""

    def __call__(self, listener: Callable[[News], None]) -> Callable[[News], None]:
        if listener not in self:
            self.append(listener)
        return listener

    def tell(self, news: News) -> None:
        """In the order of their registering, and in the caller's transaction."""
        for listener in self:
            listener(news)
