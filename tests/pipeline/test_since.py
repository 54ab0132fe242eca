def test_a_prediction_is_new_only_in_its_first_run(example):
    def published():
        rows = example.rows("MATCH (a:Entity)-[p:PREDICTED]->(b) RETURN a.name, p.relation, b.name")
        return {tuple(row.values()) for row in rows}

    def new():
        rows = example("query", "new-predictions", "--param", "top=100000")
        return {(row["head"], row["relation"], row["tail"]) for row in rows}

    before = published()
    assert new() == before
    facts = [("a new drug", "Drug", "TREATS", "2型糖尿病", "Disease")]
    example("load", "triples", example.file("more.tsv", facts))
    example("complete")
    assert new() and not new() & before and len(new()) < len(published())
    example("rollback")
    assert new() == published()
