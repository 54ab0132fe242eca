import pandas as pd
import pytest


def read_list(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False, quoting=3)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("hpo_en", "Phenotype"),
        ("hpo_en", "Thing"),
        ("hpo_zh", "Phenotype"),
        ("hpo_zh_short", "Phenotype"),
        ("tcm_syndromes", "Syndrome"),
        ("sdkg", "Thing"),
        ("sdkg_genes", "Gene"),
        ("sdkg_genes", "Thing"),
    ],
)
def test_different_things_never_merge(real_data, aligned, name, kind):
    pairs = read_list(real_data / f"alignment/{name}_different.tsv")[["a", "b"]].values
    result = aligned(sorted(set(pairs.ravel())), kind)
    assert [(a, b) for a, b in pairs if result.merged(a, b)] == []


def test_sdkg_synonyms_merge_or_queue(real_data, aligned):
    kinds = {"small_molecule": "SmallMolecule", "mirna": "MiRNA"}
    names = read_list(real_data / "sdkg/diabetes_names.tsv").values
    result = aligned([(name, kinds.get(kind, kind.title()), f"sdkg:{key}") for key, kind, name in names])

    def entities(name):
        pairs = read_list(real_data / f"alignment/sdkg_{name}.tsv")[["id_a", "id_b"]].values
        return pd.Series([frozenset(result.entity(f"sdkg:{key}") for key in pair) for pair in pairs])

    queued = {frozenset(map(result.entity, pair)) for pair in result.queue()[["a", "b"]].values}
    same = entities("same")
    assert (same.map(len) == 1).mean() >= 0.85
    assert ((same.map(len) == 1) | same.isin(queued)).mean() >= 0.95
    assert (entities("different").map(len) == 2).all()
