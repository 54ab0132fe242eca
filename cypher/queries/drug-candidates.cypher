// Drugs that are predicted, and not yet known, to treat a disease.
// $disease (entity: Disease) Any of its names, or its id.
// $top (integer = 20) How many.
// If empty: None was published. `mellitus predict DISEASE --relation TREATS` asks the model itself.
// :param {disease: '2型糖尿病', top: 20}

MATCH (disease:Entity)
WHERE disease.id = $disease OR disease.search CONTAINS '\n' + toLower(normalize($disease, NFKC)) + '\n'
MATCH (disease)<-[prediction:PREDICTED]-(drug:Drug|SmallMolecule)
WHERE prediction.relation = 'TREATS'
// `novel` means that no fact of any type joins the two.
RETURN drug.name AS drug, prediction.score AS score, prediction.novel AS novel, prediction.evidence AS evidence
ORDER BY score DESC, drug
LIMIT toInteger($top)
