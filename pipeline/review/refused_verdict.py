"""A verdict that cannot be recorded, with a cause that can be told in either language."""

from domain.errors import InputError
from domain.reason_wording import Language
from pipeline.review.item_words import item_words
from pipeline.truth.verdicts import Subject


class RefusedVerdict(InputError):
    """`cause` names one of the refusals in item_words.toml."""

    def __init__(self, cause: str, subject: Subject) -> None:
        self.cause, self.subject = cause, subject
        super().__init__(self.sentence("en", subject.a.name, subject.relation, subject.b.name))

    def sentence(self, language: Language, head: str, relation: str, tail: str) -> str:
        words = item_words("refusals", language)[self.cause]
        return words.format(id=self.subject.id, head=head, relation=relation, tail=tail)
