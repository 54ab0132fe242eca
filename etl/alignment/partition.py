"""Disjoint sets, with pairs that must stay apart."""


class Partition:
    def __init__(self) -> None:
        self._parent: dict[str, str] = {}
        self._apart: dict[str, set[str]] = {}

    def find(self, item: str) -> str:
        """The item that stands for the set."""
        root = item
        while root in self._parent:
            root = self._parent[root]
        while item != root:
            self._parent[item], item = root, self._parent[item]
        return root

    def keep_apart(self, a: str, b: str) -> None:
        """Forbid any chain from joining the two, unless one already has."""
        a, b = self.find(a), self.find(b)
        if a != b:
            self._apart.setdefault(a, set()).add(b)
            self._apart.setdefault(b, set()).add(a)

    def are_apart(self, a: str, b: str) -> bool:
        return self.find(b) in self._apart.get(self.find(a), ())

    def join(self, a: str, b: str) -> bool:
        """Put b's set into a's, and say whether that changed anything."""
        a, b = self.find(a), self.find(b)
        if a == b or self.are_apart(a, b):
            return False
        self._parent[b] = a
        for other in self._apart.pop(b, ()):
            self._apart[other].discard(b)
            self.keep_apart(a, other)
        return True
