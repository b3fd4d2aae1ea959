"""What the playground refuses, so that a browser stays quick."""

MOST_ROWS = 5_000
MOST_COLUMNS = 30
MOST_CLASSES = 8
MOST_UNITS = 512  # in one layer
MOST_WEIGHTS = 50_000
MOST_WEIGHT_ARRAYS = 80
MOST_BLANKS = 120  # the numbers that one exercise asks for
MOST_PRINTED = 10_000  # characters


class Refusal(Exception):
    """A problem that the page explains in the visitor's language. `key` is in `site/words.js`."""

    def __init__(self, key: str, **values: str | int) -> None:
        super().__init__(key, values)
        self.key, self.values = key, values
