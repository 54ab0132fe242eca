// For each relation, the best prediction between two entities that no fact joins.
// $top (integer = 10) How many relations.
// :param {top: 10}

MATCH (head)-[prediction:PREDICTED]->(tail)
// Only predictions between entities have `since`.
WHERE prediction.since IS NOT NULL AND prediction.score IS NOT NULL AND prediction.novel
WITH head, prediction, tail
ORDER BY prediction.score DESC
WITH prediction.relation AS relation, collect([head, prediction, tail])[0] AS best
RETURN best[0].name AS head, relation, best[2].name AS tail, best[1].score AS score, best[1].evidence[0] AS evidence
ORDER BY score DESC
LIMIT toInteger($top)
