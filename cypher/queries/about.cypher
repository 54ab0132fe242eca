// All that is known, derived, mined, denied and predicted about an entity.
// $entity (entity) Any of its names, or its id.
// $top (integer = 10) The most rows for each relation and direction. The column `total` counts them all.
// $narrower (boolean = false) Take in the entities that are a kind of it.
// :param {entity: '二甲双胍', top: 10, narrower: false}

MATCH (asked:Entity)
WHERE asked.id = $entity OR asked.search CONTAINS '\n' + toLower(normalize($entity, NFKC)) + '\n'
CALL (asked) {
  RETURN asked AS entity
  UNION
  MATCH (asked WHERE $narrower)<-[:IS_A*1..12]-(entity)
  RETURN DISTINCT entity
}
MATCH (entity)-[edge:!DIAGNOSED&!TOOK&!TESTED&!INSTANCE_OF]-(other)
// With `other:Entity`, the planner may scan every entity.
WHERE 'Entity' IN labels(other)
WITH edge, max(startNode(edge) = entity) AS outgoing
// A hub has thousands of facts, so each property is read once, and only where it decides.
WITH edge, outgoing, type(edge) AS kind, edge.sources AS sources
WITH edge, outgoing, CASE WHEN kind = 'PREDICTED' THEN edge.score ELSE size(sources) END AS weight,
  CASE WHEN kind = 'PREDICTED' THEN 'predicted' WHEN kind = 'DENIED' THEN 'denied' WHEN edge.curated THEN 'known'
    WHEN all(source IN sources WHERE source IN ['glossary', 'bridge']) THEN 'derived' ELSE 'mined' END AS status,
  CASE WHEN kind IN ['PREDICTED', 'DENIED'] THEN edge.relation ELSE kind END AS relation
// The likeliest predictions first, and the facts that most sources state.
ORDER BY weight DESC
WITH status, relation, outgoing, collect(edge) AS edges
ORDER BY status = 'predicted', status = 'denied', status = 'mined', status = 'derived', size(edges) DESC, relation,
  outgoing DESC
UNWIND edges[..toInteger($top)] AS edge
RETURN status, startNode(edge).name AS head, relation, endNode(edge).name AS tail, edge.score AS score,
  edge.sources AS sources, size(edges) AS total, edge.strength AS strength, edge.curated AS curated,
  edge.action AS action
