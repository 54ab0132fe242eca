// Patients who took a drug, and at a later visit were first diagnosed with one of its adverse events.
// $drug (entity: Drug DrugClass SmallMolecule) A drug or a class: any of its names, or its id.
// $top (integer = 100) How many rows. The column `total` counts them all.
// If empty: No patient who took it was later diagnosed with an adverse event that a loaded source states.
// :param {drug: '二甲双胍', top: 100}

MATCH (asked:Entity)
WHERE asked.id = $drug OR asked.search CONTAINS '\n' + toLower(normalize($drug, NFKC)) + '\n'
// Its products and members count as taken, and the adverse events of their classes as theirs.
MATCH (asked)<-[:IS_A*0..12]-(drug)
WITH DISTINCT drug
WHERE EXISTS { (drug)<-[:TOOK]-() }
CALL (drug) {
  MATCH (drug)-[:IS_A*0..12]->(therapy)
  WITH DISTINCT therapy
  MATCH (therapy)-[fact:ADVERSE_EVENT_OF|CAUSES]-(event:AdverseEvent|Disease|Symptom|Phenotype)
  WHERE fact:ADVERSE_EVENT_OF = (endNode(fact) = therapy)
  RETURN event, max(fact.curated) AS curated
}
// Each event's diagnoses are sought once, however many of the drugs cause it.
WITH event, collect([drug, curated]) AS causes
CALL (event) {
  MATCH (event)<-[:IS_A*0..12]-(diagnosis)
  WITH DISTINCT diagnosis
  WHERE EXISTS { (diagnosis)<-[:DIAGNOSED]-() }
  RETURN diagnosis
}
UNWIND causes AS cause
WITH cause[0] AS drug, collect(DISTINCT diagnosis) AS kinds, collect([diagnosis, event, cause[1]]) AS effects
// An event that is denied, doubted or a relative's has a `certainty`.
CALL (drug) {
  MATCH (drug)<-[took:TOOK]-(patient)
  WHERE took.certainty IS NULL
  RETURN patient, min(took.order) AS first_taken
}
WITH * WHERE EXISTS { (patient)-[later:DIAGNOSED]->(diagnosis) WHERE diagnosis IN kinds AND later.order > first_taken }
CALL (patient, kinds, effects) {
  MATCH (patient)-[diagnosed:DIAGNOSED]->(diagnosis)
  WHERE diagnosis IN kinds AND diagnosed.certainty IS NULL
  UNWIND [effect IN effects WHERE effect[0] = diagnosis] AS effect
  RETURN effect[1] AS event, effect[2] AS curated, min(diagnosed.order) AS first_diagnosed,
    collect(DISTINCT diagnosis.name) AS diagnoses
}
WITH *
WHERE first_taken < first_diagnosed
ORDER BY curated DESC, patient.mellitus_key, first_diagnosed, event.name, drug.name
WITH collect([patient, drug, event, curated, diagnoses, first_taken, first_diagnosed]) AS found
UNWIND found[..toInteger($top)] AS row
RETURN row[0].id AS patient, row[0].source AS source, row[1].name AS drug, row[2].name AS event, row[3] AS curated,
  row[4] AS diagnoses, row[5] AS first_taken, row[6] AS first_diagnosed, size(found) AS total
