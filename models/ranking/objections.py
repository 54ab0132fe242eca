"""Why a likely triple may still not be worth a researcher's time."""

import numpy as np

from models.ranking.kernels import Flags, Ints, cells, shared_columns
from models.ranking.links import Links
from models.ranking.vocabulary import Vocabulary

Objections = dict[str, Flags]
"""For each objection, in words, the triples that it holds against."""


def fatal(vocabulary: Vocabulary, links: Links, triples: Ints) -> Objections:
    """These keep a triple from every list."""
    together, relations = links.together, triples[:, 1]
    one_way = 2 * together[relations, links.universe.inverse[relations]] < together[relations, relations]
    return {
        "a reviewer rejected it": vocabulary.is_rejected(triples),
        "a known fact says it the other way round": one_way & links.holds(triples[:, ::-1]),
    }


def unasked(vocabulary: Vocabulary, links: Links, triples: Ints, most_known: int) -> Objections:
    """These keep a triple out unless somebody asks for its relation."""
    predicted = vocabulary.relations["predicted"].to_numpy(object)
    relations, joining = triples[:, 1] % len(predicted), links.joining(triples)
    askers, _, answers = triples.T
    neutral = (vocabulary.relations["effect"] == "neither").to_numpy()[relations]
    same, opposite = _known_effects(vocabulary, links, triples)
    return {
        "this relation is predicted only on request": (predicted == "asked")[relations],
        "the source misread a word as one of the two": vocabulary.mislinked[askers] | vocabulary.mislinked[answers],
        "one name holds the other": cells(vocabulary.within + vocabulary.within.T, askers, answers) > 0,
        "the same is known of an entity with a narrower name": _known_of_narrower(vocabulary, links, triples),
        "a known fact says as much": (predicted == "loose")[relations] & np.where(neutral, joining > 0, same),
        "a known fact states the opposite effect": opposite,
        f"more than {most_known} facts join the two": joining > most_known,
    }


def _known_of_narrower(vocabulary: Vocabulary, links: Links, triples: Ints) -> Flags:
    """A drug that is known to treat type 2 diabetes is no news for diabetes."""
    ways = links.universe.both_ways(triples)
    queries = links.query_at[ways[:, 1], ways[:, 0]].astype(np.int64)
    rows, narrower = shared_columns(links.answers, queries, vocabulary.within, ways[:, 2])
    alike = (vocabulary.types[narrower] & vocabulary.types[ways[rows, 2]]).any(axis=1)
    return np.isin(np.arange(len(triples)), rows[alike] % max(len(triples), 1))


def _known_effects(vocabulary: Vocabulary, links: Links, triples: Ints) -> tuple[Flags, Flags]:
    """Whether a fact between the two has the triple's effect, and whether one has the opposite."""
    effects = vocabulary.relations["effect"].to_numpy(object)
    signs = np.concatenate([1 * (effects == "raises") - (effects == "lowers"), effects == "is raised"])
    ways = links.universe.both_ways(triples)
    known, own = links.relations_joining(ways), signs[ways[:, 1]]
    raised, lowered = (known @ (signs == sign) > 0 for sign in (1, -1))
    same, opposite = np.where(own > 0, [raised, lowered], [lowered, raised]) & (own != 0)
    return same.reshape(2, -1).any(axis=0), opposite.reshape(2, -1).any(axis=0)


def passing(objections: Objections) -> Flags:
    return np.asarray(~np.any(list(objections.values()), axis=0))
