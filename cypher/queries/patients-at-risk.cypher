// The patients most at risk of a complication.
// $complication (entity: Disease) Any of its names, or its id.
// $top (integer = 20) How many.
// If empty: Only complications with enough cases get risks. `mellitus report` lists them.
// :param {complication: '糖尿病肾病', top: 20}

MATCH (complication:Entity)
WHERE complication.id = $complication OR complication.search CONTAINS '\n' + toLower(normalize($complication, NFKC)) + '\n'
MATCH (complication)<-[risk:PREDICTED]-(patient:Patient)
// Cut the list before reading anything but the score.
WITH patient, risk
ORDER BY risk.score DESC
LIMIT toInteger($top)
RETURN patient.id AS patient, patient.source AS source, risk.score AS score, risk.horizon AS horizon,
  risk.evidence AS evidence
