"""Blocks of terms that merge independently. Each is known by a hash of all that its merges rest on."""

import numpy as np
import pandas as pd

from domain.statements import IDENTIFIED
from domain.storage_files import value_digest
from pipeline.derive.column_operations import Hashes, components, key_hashes, mixed, row_hashes, rows_of


class TermBlocks:
    def __init__(self, terms: pd.DataFrame, identifiers: pd.DataFrame, rules: str) -> None:
        """The tables are as `find_merges` takes them, and `terms` has `family` too. `rules` is a digest of the rest."""
        self._terms, self._identifiers = terms, identifiers
        # The order of a term's rows counts only where it decides the label.
        places = terms.groupby("term", sort=False).cumcount() * terms["term"].str.startswith(IDENTIFIED)
        hashes = np.concatenate([row_hashes(dict(table)) for table in (terms.assign(place=places), identifiers)])
        self._hashes = mixed(hashes + key_hashes("rules", [rules]))
        self.digest = value_digest([int(self._hashes.sum()), rules])

    def find(self, synonyms: pd.DataFrame | None, known: pd.DataFrame, code: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """BLOCKS, and the BLOCK_KEYS of all names. Those that are `known` from the same `code` are not worked out."""
        from etl.alignment.block_keys import keys_of, mentions_in  # Most changes need no word lists.

        mentions, identifiers = mentions_in(self._terms, synonyms), self._identifiers
        mentions["mention"] = row_hashes(dict(mentions.drop(columns="owner"))) + key_hashes("code", [code])
        new = mentions[~mentions["mention"].isin(known["mention"])].drop_duplicates("mention")
        found = keys_of(new)
        added = pd.DataFrame(
            {
                "mention": np.repeat(new["mention"].to_numpy(), list(map(len, found))),
                "key": key_hashes("form", [key for keys in found for key in keys]),
            }
        )
        keys = pd.concat([known[known["mention"].isin(mentions["mention"])], added]).sort_values(["mention", "key"])

        owners, names = pd.factorize(pd.concat([mentions["owner"], identifiers["term"]]))
        by_name = mentions[["mention"]].assign(owner=owners[: len(mentions)]).merge(keys)
        starts = np.concatenate([by_name["owner"], owners[len(mentions) :]])
        ends, distinct = pd.factorize(np.concatenate([by_name["key"], key_hashes("xref", identifiers["xref"])]))
        block_of = components(len(names) + len(distinct), starts, ends + len(names))
        blocks, sums = block_of[owners[len(mentions) - len(self._terms) :]], np.zeros(len(block_of), np.int64)
        np.add.at(sums, blocks, self._hashes)
        table = self._terms[["term"]].assign(block=sums[blocks[: len(self._terms)]])
        return table.drop_duplicates("term").sort_values("term"), keys


def judged_blocks(blocks: pd.DataFrame, verdicts: pd.DataFrame) -> Hashes:
    """The `block` of each term, once verdicts have joined the blocks of their two terms and entered the hash."""
    hashes = blocks["block"].to_numpy()
    a, b = np.split(rows_of(blocks["term"], pd.concat([verdicts["a"], verdicts["b"]])), 2)
    if not (applies := (a >= 0) & (b >= 0)).any():
        return hashes
    ends, judged = pd.factorize(hashes[np.concatenate([a[applies], b[applies]])])
    firsts, seconds = np.split(ends, 2)
    joint, sums = components(len(judged), firsts, seconds), np.zeros(len(judged), np.int64)
    turns = pd.Series(firsts).groupby(joint[firsts]).cumcount().to_numpy()
    np.add.at(sums, joint, judged)
    np.add.at(sums, joint[firsts], row_hashes({**verdicts[applies], "turn": turns}))
    places = pd.Index(judged).get_indexer(pd.Index(hashes))
    return np.where(places >= 0, sums[joint][places], hashes)
