"""Why a triple is predicted, in words. Every fact that is quoted is in the graph, and every count is a real one."""

from collections.abc import Iterator
from itertools import groupby, islice

import numpy as np
from scipy.sparse import csr_array

from models.ranking.features import Features
from models.ranking.kernels import Ints
from models.ranking.rules import CHUNK, UNSEEN_FAILURES, Paths
from models.ranking.vocabulary import Vocabulary

MOST = 3
Reason = tuple[float, str]  # a strength, by which reasons are ordered, and the words


class Evidence:
    def __init__(self, vocabulary: Vocabulary, features: Features) -> None:
        self.features, self.links, self.rules = features, features.links, features.rules
        self.names: list[str] = vocabulary.entities["name"].tolist()
        self.phrases: list[str] = vocabulary.relations["phrase"].tolist()
        self.inverse: list[int] = self.links.universe.inverse.tolist()
        self.facts = set(self.links.keys.tolist())

    def of(self, triples: Ints) -> list[list[str]]:
        """One to three reasons for each (asker, relation, answer)."""
        found: list[list[str]] = [[] for _ in triples]
        by_asker = groupby(triples[:, 0].argsort().tolist(), key=lambda row: int(triples[row, 0]))
        while chunk := {asker: list(rows) for asker, rows in islice(((a, list(r)) for a, r in by_asker), CHUNK)}:
            paths = self.rules.paths(np.array(list(chunk)))
            rules = self.rules.numbers(paths.shapes)
            for start, stop, rows in zip(paths.starts[:-1], paths.starts[1:], chunk.values(), strict=True):
                for row in rows:
                    asker, relation, answer = triples[row].tolist()
                    arriving = start + np.flatnonzero(paths.ends[start:stop] == answer)
                    reasons = [
                        *self._other_relation(asker, relation, answer),
                        *self._paths(paths, arriving, rules[arriving], relation),
                        *self._alike(asker, relation, answer),
                        *self._name(asker, answer),
                    ]
                    words = [text for _, text in sorted(reasons, reverse=True)[:MOST]]
                    found[row] = words if len(words) == MOST else [*words, self._frequency(asker, relation, answer)]
        return found

    def _fact(self, asker: int, relation: int, answer: int) -> str:
        head, tail = (asker, answer) if relation < len(self.phrases) else (answer, asker)
        return f"{self.names[head]} {self._phrase(relation)} {self.names[tail]}"

    def _phrase(self, relation: int) -> str:
        return self.phrases[relation % len(self.phrases)]

    def _holds(self, asker: int, relation: int, answer: int) -> bool:
        return (asker * len(self.inverse) + relation) * len(self.names) + answer in self.facts

    def _other_relation(self, asker: int, relation: int, answer: int) -> Iterator[Reason]:
        links = self.links
        pair = _columns(links.pairs, asker).searchsorted(answer) + links.pairs.indptr[asker]
        if pair < links.pairs.indptr[asker + 1] and links.pairs.indices[pair] == answer:
            joining = _columns(links.pair_relations, pair)
            other = int(joining[self.features.implied[relation, joining].argmax()])
            both, pairs = links.together[relation, other], links.together[other, other]
            if both and other != relation:
                support = f"{both:,.0f} of {pairs:,.0f} such pairs also have '{self._phrase(relation)}'"
                yield 1 + both / pairs, f"{self._fact(asker, other, answer)} ({support})"

    def _paths(self, paths: Paths, arriving: Ints, rules: Ints, relation: int) -> Iterator[Reason]:
        """The surest paths, each through a different entity. A longer one has to be surer to be as telling."""
        lengths = self.rules.lengths(paths.shapes[arriving])
        strengths = self.rules.confidence[relation, rules] * (lengths > 1) / np.maximum(lengths - 1, 1) ** 2
        passed: set[int] = set()
        for best in np.argsort(-strengths, kind="stable")[: min(np.count_nonzero(strengths), 10)].tolist():
            path, steps = int(arriving[best]), []
            if (through := int(paths.ends[paths.parents[path]])) in passed or len(passed) == MOST:
                continue
            passed.add(through)
            while (parent := int(paths.parents[path])) >= 0:
                step = int(paths.shapes[path]) % self.rules.base - 1
                steps.append(self._fact(paths.ends[parent], step, paths.ends[path]))
                path = parent
            hits, tries = self.rules.hits[relation, rules[best]], self.rules.tries[rules[best]]
            support = f"{hits:,.0f} of {tries:,.0f} such paths seen join a pair that has '{self._phrase(relation)}'"
            yield strengths[best] / len(passed), f"{'; '.join(reversed(steps))} ({support})"

    def _alike(self, asker: int, relation: int, answer: int) -> Iterator[Reason]:
        """For each end, the entity most like it that has this fact."""
        nearest, joins = self.features.alike[0][0], self.links.pairs
        for entity, asked, other in (asker, relation, answer), (answer, self.inverse[relation], asker):
            for peer in _columns(nearest, entity).tolist():
                if self._holds(peer, asked, other):
                    own, theirs = _columns(joins, entity), _columns(joins, peer)
                    shared = len(np.intersect1d(own, theirs, assume_unique=True))
                    support = f"it shares {shared:,} of the {len(own):,} neighbours of {self.names[entity]}"
                    strength = shared / (len(own) + len(theirs) - shared + UNSEEN_FAILURES)
                    yield strength, f"{self._fact(peer, asked, other)} ({support.replace('it', self.names[peer], 1)})"
                    break

    def _name(self, asker: int, answer: int) -> Iterator[Reason]:
        shorter, longer = sorted((self.names[asker], self.names[answer]), key=len)
        tokens = self.features.names.tokens
        if shorter.casefold() in longer.casefold() and shorter != longer:
            if len(np.intersect1d(_columns(tokens, asker), _columns(tokens, answer))):
                yield 0.1, f"The name '{longer}' contains '{shorter}'"

    def _frequency(self, asker: int, relation: int, answer: int) -> str:
        links, backward = self.links, self.inverse[relation]
        counts = {
            entity: links.answer_counts[links.query_at[asked, entity]]
            for entity, asked in ((answer, backward), (asker, relation))
        }
        uses = " and ".join(f"{self.names[entity]} is in {count:,.0f}" for entity, count in counts.items())
        total = links.together[relation, relation] / (2 if backward == relation else 1)
        return f"Of the {total:,.0f} '{self._phrase(relation)}' facts, {uses} on this side"


def _columns(matrix: csr_array, row: int) -> Ints:
    return np.asarray(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]])
