"""What the sources say about the two ends of an item, for its reviewer."""

from pipeline.derive.merged import MergedGraph
from pipeline.review.verdicts import Verdict


class Sentences:
    def __init__(self, graph: MergedGraph) -> None:
        self.graph = graph
        facts = graph.statements.facts
        self._facts = facts.assign(head=graph.entity_rows(facts["head"]), tail=graph.entity_rows(facts["tail"]))
        # The longest quotations first: a sentence says more than a citation or a bare row.
        self._facts = self._facts.iloc[(-facts["quote"].str.len().clip(upper=30)).argsort(kind="stable")]
        self._heads, self._tails = self._facts["head"].to_numpy(), self._facts["tail"].to_numpy()

    def about(self, subject: Verdict) -> list[str]:
        """A statement that joins the two, if there is one, and one about each, of the same relation where possible."""
        a, b = (
            (self._heads == row) | (self._tails == row)
            for row in self.graph.entity_rows([subject.a.term, subject.b.term])
        )
        alike = (self._facts["relation"] == subject.relation).to_numpy()
        choices = [a & b, *(about & alike if (about & alike).any() else about for about in (a, b))]
        return list(dict.fromkeys(self._line(int(rows.argmax())) for rows in choices if rows.any()))

    def _line(self, position: int) -> str:
        fact = self._facts.iloc[position]
        head, tail = (self.graph.side(fact[end]).name for end in ("head", "tail"))
        quote = f": {fact['quote']}" if fact["quote"] else ""
        return f"{head} {fact['relation']} {tail} ({fact['source']}, {fact['place']}){quote}"
