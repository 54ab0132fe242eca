"""One page of a long list."""

import math
from typing import NamedTuple


class PagePlace(NamedTuple):
    page: int  # from 1
    pages: int
    rows: slice


def page_place(count: int, page: int, size: int) -> PagePlace:
    """The last page stands in for any after it, since a list may have shrunk. An empty list has one."""
    pages = max(1, math.ceil(count / size))
    page = min(page, pages)
    return PagePlace(page, pages, slice((page - 1) * size, page * size))
