// The shortest paths between two entities, over facts and the predictions above a score.
// $from (entity) Any of its names, or its id.
// $to (entity) Any of its names, or its id.
// $min_score (number = 0.1) Leave out predictions below this score.
// $top (integer = 10) How many.
// :param {from: '黄芪', to: '二甲双胍', min_score: 0.1, top: 10}

MATCH (origin:Entity)
WHERE origin.id = $from OR origin.search CONTAINS '\n' + toLower(normalize($from, NFKC)) + '\n'
MATCH (goal:Entity)
WHERE goal.id = $to OR goal.search CONTAINS '\n' + toLower(normalize($to, NFKC)) + '\n'
WITH origin, goal
WHERE origin <> goal
// At most five steps, and never through a denial, a concept or a patient. Nor through a compound that most
// herbs hold, such as glucose.
// The comment in the pattern lets `mellitus query` skip those types without reading them.
MATCH path = allShortestPaths((origin)-[/*:!DIAGNOSED&!TOOK&!TESTED&!INSTANCE_OF&!DENIED*/ *..5]-(goal))
WHERE all(edge IN relationships(path) WHERE CASE type(edge)
    WHEN 'DIAGNOSED', 'TOOK', 'TESTED', 'INSTANCE_OF', 'DENIED' THEN false
    WHEN 'PREDICTED' THEN startNode(edge):Entity AND edge.score >= $min_score ELSE true END)
  AND all(node IN nodes(path) WHERE node:Entity AND (node.ubiquitous IS NULL OR node = origin OR node = goal))
// Two hubs are joined by a great many paths, so the best are chosen from the first 5,000.
WITH path
LIMIT 5000
// A path's score is the product of its predictions' scores. A fact counts as 1.
WITH path, reduce(score = 1.0, edge IN relationships(path) | score * coalesce(edge.score, 1)) AS score,
  all(edge IN relationships(path) WHERE coalesce(edge.curated, false)) AS curated
ORDER BY curated DESC, score DESC
// One row for each route, however many facts join its entities.
WITH nodes(path) AS route, collect(path) AS paths, max(score) AS score, max(curated) AS curated
ORDER BY curated DESC, score DESC, size(paths) DESC
LIMIT toInteger($top)
WITH score, curated, paths[0] AS path
RETURN score, [node IN nodes(path) | node.name] AS entities,
  [edge IN relationships(path) | startNode(edge).name + ' '
    + CASE WHEN edge:PREDICTED THEN edge.relation + ' (predicted)'
      WHEN edge.curated THEN type(edge)
      WHEN all(source IN edge.sources WHERE source IN ['glossary', 'bridge']) THEN type(edge) + ' (derived)'
      ELSE type(edge) + ' (mined)' END
    + coalesce(' (' + edge.strength + ')', '')
    + ' ' + endNode(edge).name] AS steps, curated
