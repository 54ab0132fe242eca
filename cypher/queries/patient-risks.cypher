// A patient's predicted risk of each complication that is not yet recorded.
// $patient (patient) The id, or SOURCE/ID where two sources use the same one.
// If empty: The patient is dead, new since the run, or lacks none of the complications in `mellitus report`.
// :param {patient: 'PID'}

MATCH (patient:Patient)
WHERE patient.id = $patient OR patient.mellitus_key = $patient
MATCH (patient)-[risk:PREDICTED]->(complication)
RETURN complication.name AS complication, risk.score AS score, risk.horizon AS horizon, risk.evidence AS evidence
ORDER BY score DESC, complication
