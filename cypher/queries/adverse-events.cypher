// A drug's known and predicted adverse events.
// $drug (entity: Drug SmallMolecule) Any of its names, or its id.
// $min_score (number = 0) Leave out predictions below this score.
// :param {drug: '二甲双胍', min_score: 0}

MATCH (drug:Entity)
WHERE drug.id = $drug OR drug.search CONTAINS '\n' + toLower(normalize($drug, NFKC)) + '\n'
// DiaKG says that an event is an adverse event of a drug, and SDKG-11 that a drug causes a condition.
CALL (drug) {
  MATCH (drug)<-[edge:ADVERSE_EVENT_OF|PREDICTED]-(event)
  WHERE edge:ADVERSE_EVENT_OF OR edge.relation = 'ADVERSE_EVENT_OF'
  RETURN edge, event, 'ADVERSE_EVENT_OF' AS relation
  UNION ALL
  MATCH (drug)-[edge:CAUSES|PREDICTED]->(event:AdverseEvent|Disease|Symptom|Phenotype)
  WHERE edge:CAUSES OR edge.relation = 'CAUSES'
  RETURN edge, event, 'CAUSES' AS relation
}
WITH *
WHERE NOT edge:PREDICTED OR edge.score >= $min_score
RETURN CASE WHEN edge:PREDICTED THEN 'predicted' ELSE 'known' END AS status, event.name AS event, relation,
  edge.score AS score, edge.sources AS sources, edge.evidence AS evidence
ORDER BY status, score DESC, event
