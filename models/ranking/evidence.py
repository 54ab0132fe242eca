"""Why a triple is predicted, in words. Every fact that is quoted is in the graph, and every count is a real one."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from models.ranking.features import Features
from models.ranking.kernels import Flags, Ints, spans
from models.ranking.rules import CHUNK, Paths
from models.ranking.vocabulary import Vocabulary

MOST = 3
# Added to the count of cases, so that "2 of 2" is less telling than "40 of 100".
DOUBT = 20
LEAST_LIKENESS = 0.4
Reason = tuple[int, float, str]  # a triple's row; a strength, by which its reasons are ordered; and the words


class Evidence:
    def __init__(self, vocabulary: Vocabulary, features: Features) -> None:
        self.features, self.links, self.rules = features, features.links, features.spreads.rules
        self.names: list[str] = vocabulary.entities["name"].tolist()
        self.phrases: list[str] = vocabulary.relations["phrase"].tolist()
        self.types, self.inverse = vocabulary.types, features.links.universe.inverse
        # To share a misread word, or a dose, says nothing about two entities.
        heads, relations, _ = vocabulary.triples.T
        self.idle = vocabulary.mislinked.copy()
        self.idle[heads[(vocabulary.relations["predicted"] == "never").to_numpy()[relations]]] = True

    def of(self, triples: Ints) -> list[list[str]]:
        """One to three reasons for each (asker, relation, answer), the strongest first."""
        reasons = [*self._other_relations(triples), *self._paths(triples), *self._names(triples)]
        for way in self.links.universe.both_ways(triples).reshape(2, len(triples), 3):
            reasons += [*self._alike_by_neighbours(way), *self._alike_by_name(way)]
        found: list[list[str]] = [[] for _ in triples]
        for row, _, words in sorted(reasons, reverse=True):
            quoted = words.rpartition(" (")[0]
            if not any(earlier.startswith(f"{quoted} (") for earlier in found[row]):
                found[row].append(words)
        return [words[:MOST] or [self._frequency(*triple)] for words, triple in zip(found, triples, strict=True)]

    def _fact(self, asker: int, relation: int, answer: int) -> str:
        head, tail = (asker, answer) if relation < len(self.phrases) else (answer, asker)
        return f"{self.names[head]} {self._phrase(relation)} {self.names[tail]}"

    def _phrase(self, relation: int) -> str:
        return self.phrases[relation % len(self.phrases)]

    def _other_relations(self, triples: Ints) -> Iterator[Reason]:
        links = self.links
        rows = np.flatnonzero(links.joining(triples))
        known = links.relations_joining(triples)
        for row, (asker, relation, answer) in zip(rows.tolist(), triples[rows].tolist(), strict=True):
            joining = _columns(known, row)
            other = int(joining[self.features.spreads.implied[relation, joining].argmax()])
            if both := links.together[relation, other]:
                # Pairs are counted in both orders, which doubles those of two symmetric relations.
                twice = 1 + (self.inverse[relation] == relation and self.inverse[other] == other)
                both, pairs = both / twice, links.together[other, other] / twice
                support = f"{both:,.0f} of {pairs:,.0f} such pairs also have '{self._phrase(relation)}'"
                yield row, DOUBT * both / pairs, f"{self._fact(asker, other, answer)} ({support})"

    def _paths(self, triples: Ints) -> Iterator[Reason]:
        """The surest paths, each through a different entity. A longer one has to be surer to be as telling."""
        rules = self.rules
        askers, numbers = np.unique(triples[:, 0], return_inverse=True)
        for first in range(0, len(askers), CHUNK):
            paths = rules.paths(askers[first : first + CHUNK])
            rows = np.flatnonzero((numbers >= first) & (numbers < first + CHUNK))
            places, owners = spans(paths.starts[numbers[rows] - first], paths.starts[numbers[rows] - first + 1])
            arriving = paths.ends[places] == triples[rows, 2][owners]
            places, rows = places[arriving], rows[owners[arriving]]
            sound = ~self._passes_idle(paths, places)
            places, rows = places[sound], rows[sound]
            shapes, lengths = rules.numbers(paths.shapes[places]), rules.lengths(paths.shapes[places])
            hits, tries = rules.hits[triples[rows, 1], shapes], rules.tries[shapes]
            strengths = hits / (tries + DOUBT) * (hits > 1) * (lengths > 1) / np.maximum(lengths - 1, 1) ** 2
            passed: dict[int, set[int]] = {}
            for best in np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)].tolist():
                row, through = int(rows[best]), int(paths.ends[paths.parents[places[best]]])
                if len(seen := passed.setdefault(row, set())) < MOST and through not in seen:
                    seen.add(through)
                    support = f"{hits[best]:,.0f} of {tries[best]:,.0f} such paths seen join a pair that has"
                    words = f"{self._path(paths, places[best])} ({support} '{self._phrase(triples[row, 1])}')"
                    yield row, strengths[best] / len(seen), words

    def _passes_idle(self, paths: Paths, places: Ints) -> Flags:
        found, steps = np.zeros(len(places), bool), paths.parents[places]
        # The last step back is the path's own start, which has no parent.
        while (inner := (steps >= 0) & (paths.parents[steps] >= 0)).any():
            found |= inner & self.idle[paths.ends[steps]]
            steps = np.where(inner, paths.parents[steps], steps)
        return found

    def _path(self, paths: Paths, path: int) -> str:
        parent = paths.parents[path]
        fact = self._fact(paths.ends[parent], paths.shapes[path] % self.rules.base - 1, paths.ends[path])
        return fact if paths.parents[parent] < 0 else f"{self._path(paths, parent)}; {fact}"

    def _peers(self, triples: Ints, nearest: csr_array) -> Iterator[tuple[int, int, float]]:
        """A triple's row, the entity most like its asker that has a type of it and that fact, and how alike it is."""
        places, rows = spans(nearest.indptr[triples[:, 0]], nearest.indptr[triples[:, 0] + 1])
        peers = nearest.indices[places]
        fitting = self.links.holds(np.column_stack([peers, triples[rows, 1:]]))
        fitting &= (self.types[peers] & self.types[triples[rows, 0]]).any(axis=1) & ~self.idle[peers]
        rows, first = np.unique(rows[fitting], return_index=True)
        return zip(rows.tolist(), peers[fitting][first].tolist(), nearest.data[places][fitting][first], strict=True)

    def _alike_by_neighbours(self, triples: Ints) -> Iterator[Reason]:
        for row, peer, _ in self._peers(triples, self.features.spreads.by_neighbours):
            asker, relation, answer = triples[row].tolist()
            own, theirs = _columns(self.links.pairs, asker), _columns(self.links.pairs, peer)
            shared = len(np.intersect1d(own, theirs, assume_unique=True))
            support = f"{self.names[peer]} shares {shared:,} of the {len(own):,} neighbours of {self.names[asker]}"
            strength = shared / (len(own) + len(theirs) - shared + DOUBT)
            yield row, strength, f"{self._fact(peer, relation, answer)} ({support})"

    def _alike_by_name(self, triples: Ints) -> Iterator[Reason]:
        for row, peer, likeness in self._peers(triples, self.features.names.nearest):
            asker, relation, answer = triples[row].tolist()
            support = f"the names of {self.names[peer]} and {self.names[asker]} are {likeness**0.5:.0%} alike"
            if likeness**0.5 >= LEAST_LIKENESS:
                yield row, likeness / DOUBT, f"{self._fact(peer, relation, answer)} ({support})"

    def _names(self, triples: Ints) -> Iterator[Reason]:
        links, names = self.links, [name.casefold() for name in self.names]
        ways = enumerate(links.universe.both_ways(triples).tolist())
        nested = [(index, *way) for index, way in ways if _is_part(names[way[0]], names[way[2]])]
        if not nested:
            return
        ends = zip(links.heads.tolist(), links.tails.tolist(), strict=True)
        within = links.relations[[names[head] in names[tail] for head, tail in ends]]
        counts = np.bincount(within, minlength=len(self.inverse))
        for index, part, relation, whole in nested:
            if counts[relation] > 1:
                total = self._total(relation)
                support = f"as in {counts[relation]:,} of the {total:,} '{self._phrase(relation)}' facts"
                words = f"The name '{self.names[whole]}' contains '{self.names[part]}' ({support})"
                yield index % len(triples), counts[relation] / (total + DOUBT), words

    def _frequency(self, asker: int, relation: int, answer: int) -> str:
        """What is left to say when no path, alike entity or name speaks for the triple."""
        links, phrase, total = self.links, self._phrase(relation), self._total(relation)
        for entity, asked in (answer, self.inverse[relation]), (asker, relation):
            if count := links.answer_counts[links.query_at[asked, entity]]:
                name = self.names[entity]
                form = f"{name} {phrase} ..." if asked < len(self.phrases) else f"... {phrase} {name}"
                return f"{count:,.0f} of the {total:,} '{phrase}' facts read '{form}'"
        return f"Neither entity is in any of the {total:,} '{phrase}' facts; the score rests on types and other facts"

    def _total(self, relation: int) -> int:
        return int(self.links.together[relation, relation]) // (2 if self.inverse[relation] == relation else 1)


def _is_part(part: str, whole: str) -> bool:
    return part in whole and part != whole


def _columns(matrix: csr_array, row: int) -> Ints:
    return np.asarray(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]])
