// The predictions that the live run made and the run before it did not.
// $top (integer = 20) How many.
// :param {top: 20}

MATCH (run:Run)
WHERE run.mellitus_key IS NOT NULL AND run.status = 'published'
CALL (run) {
  // `since` is the run from which a prediction has been published without a break. Patients' risks have none.
  MATCH (head)-[prediction:PREDICTED]->(tail)
  WHERE prediction.since = run.id AND prediction.score IS NOT NULL
  WITH head, prediction, tail
  ORDER BY prediction.since DESC, prediction.score DESC
  LIMIT toInteger($top)
  RETURN head, prediction, tail
}
RETURN head.name AS head, prediction.relation AS relation, tail.name AS tail, prediction.score AS score,
  prediction.novel AS novel, prediction.evidence AS evidence
