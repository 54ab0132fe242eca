// For Neo4j Browser to draw: an entity with its facts and predictions.
// $entity (entity) Any of its names, or its id.
// $top (integer = 3) The most facts, and the most predictions, for each relation and direction.
// :param {entity: '二甲双胍', top: 3}

MATCH (entity:Entity)
WHERE entity.id = $entity OR entity.search CONTAINS '\n' + toLower(normalize($entity, NFKC)) + '\n'
MATCH (entity)-[edge:!DIAGNOSED&!TOOK&!TESTED&!INSTANCE_OF]-(other)
// With `other:Entity`, the planner may scan every entity.
WHERE 'Entity' IN labels(other)
// Curated facts first, then those that most sources state. Of predictions, the likeliest.
// A hub has thousands of facts, so `score` and `relation` are read only on the types that have them.
WITH edge, type(edge) AS kind, startNode(edge) = entity AS outgoing
ORDER BY edge.curated DESC, CASE WHEN kind = 'PREDICTED' THEN edge.score ELSE size(edge.sources) END DESC
WITH kind, CASE WHEN kind IN ['PREDICTED', 'DENIED'] THEN edge.relation END AS relation, outgoing, collect(edge) AS edges
UNWIND edges[..toInteger($top)] AS edge
RETURN startNode(edge) AS head, edge AS relationship, endNode(edge) AS tail
