// TCM syndromes that show some symptoms, with their formulas and herbs.
// $symptoms (entities: Symptom) Names or ids, with commas between them.
// $top (integer = 10) How many.
// :param {symptoms: ['多饮', '乏力', '腰膝酸软'], top: 10}

UNWIND $symptoms AS name
MATCH (symptom:Entity)
WHERE symptom.id = name OR symptom.search CONTAINS '\n' + toLower(normalize(name, NFKC)) + '\n'
MATCH (symptom)<-[:HAS_SYMPTOM]-(syndrome:Syndrome)
// Most symptoms matched first, then the syndrome with the fewest others.
WITH syndrome, collect(DISTINCT symptom.name) AS matched, COUNT { (syndrome)-[:HAS_SYMPTOM]->() } AS symptoms
ORDER BY size(matched) DESC, symptoms, syndrome.name
LIMIT toInteger($top)
WITH syndrome, matched, symptoms,
  COLLECT { MATCH (syndrome)-[:USES_FORMULA|TREATS]-(formula:Formula) RETURN DISTINCT formula } AS formulas
RETURN syndrome.name AS syndrome, matched, symptoms AS of_symptoms, [formula IN formulas | formula.name] AS formulas,
  COLLECT {
    UNWIND formulas + syndrome AS holder
    MATCH (holder)-[:HAS_INGREDIENT|USES_HERB|TREATS]-(herb:Herb)
    RETURN DISTINCT herb.name
  } AS herbs
