// A patient's tests, drugs and diagnoses, oldest first.
// $patient (patient) The id, or SOURCE/ID where two sources use the same one.
// :param {patient: 'PID'}

MATCH (patient:Patient)
WHERE patient.id = $patient OR patient.mellitus_key = $patient
MATCH (patient)-[event:TESTED|TOOK|DIAGNOSED]->(entity)
// Events of one visit share their `order`. `time` is null where the source has no dates.
RETURN event.order AS visit, event.time AS time, type(event) AS event, entity.name AS name, event.code AS code,
  event.value AS value, event.unit AS unit
ORDER BY visit, time, event, name
