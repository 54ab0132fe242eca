from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from domain.errors import InputError
from etl.patients.corrections.append import append
from etl.patients.emr_options import EmrOptions
from etl.patients.formats.meds_codes import Item, read_code
from etl.patients.outcomes.outcome_labels import label
from etl.patients.outcomes.outcome_rules import read_outcomes
from etl.patients.read import read_emr

UCI = (
    "encounter_id,patient_nbr,race,gender,age,admission_type_id,diag_1,diag_2,diag_3,max_glu_serum,A1Cresult,"
    "metformin,glyburide-metformin,readmitted\n"
    "100,7,Caucasian,Female,[60-70),1,250.4,?,?,None,>8,No,Up,<30\n"
    "99,7,Caucasian,Female,[50-60),6,38,V45,?,>200,None,Steady,No,NO\n"
)
MIMIC = {
    "patients.csv": "subject_id,gender,anchor_age,anchor_year\n1,M,60,2150\n",
    "admissions.csv": "subject_id,hadm_id,admittime,dischtime\n1,9,2150-01-01 08:00:00,2150-01-09 12:00:00\n",
    "diagnoses_icd.csv": "subject_id,hadm_id,seq_num,icd_code,icd_version\n1,9,1,E1122,10\n1,9,2,E8497,9\n",
    "procedures_icd.csv": "subject_id,hadm_id,seq_num,chartdate,icd_code,icd_version\n1,9,1,2150-01-02,4280,9\n",
    "d_labitems.csv": "itemid,label,fluid,category\n51478,Glucose,Urine,Hematology\n",
    "labevents.csv": "subject_id,itemid,charttime,value,valuenum,valueuom\n1,51478,2150-01-02 06:00:00,___,100,mg/dL\n",
    "prescriptions.csv": "subject_id,starttime,drug_type,drug,dose_val_rx,dose_unit_rx\n"
    '1,2150-01-03 06:00:00,MAIN,Heparin,"5,000",UNIT\n1,2150-01-03 06:00:00,BASE,Bag,1,BAG\n',
}
OMOP = {
    "PERSON.csv": "person_id,gender_concept_id,year_of_birth,person_source_value\n1,8532,1950,Zelda\n",
    "CONCEPT.csv": "concept_id,concept_name,vocabulary_id,concept_code\n11,Kidney disorder,SNOMED,90708001\n"
    "12,Type 2 diabetes with nephropathy,ICD10CM,E11.21\n13,Hemoglobin A1c,LOINC,4548-4\n",
    "CONDITION_OCCURRENCE.csv": "person_id,condition_concept_id,condition_start_date,condition_source_value,"
    "condition_source_concept_id\n1,11,2021-03-05,77,12\n1,0,2021-03-06,I50.9,0\n",
    "MEASUREMENT.csv": "person_id,measurement_concept_id,measurement_date,operator_concept_id,value_as_number,"
    "unit_concept_id\n1,13,2021-03-07,4171755,53,9579\n",
}


def test_uci(load, stored):
    records = load(UCI, "UCI Diabetes-130")
    assert records.events[["order", "term", "value"]].to_numpy().tolist() == [
        [1, "ICD9CM:038", ""],
        [1, "ICD9CM:V45", ""],
        [1, "LOINC:2345-7", ">200"],
        [1, "substance:metformin", "Steady"],
        [2, "ICD9CM:250.4", ""],
        [2, "LOINC:4548-4", ">8"],
        [2, "substance:glyburide-metformin", "Up"],
    ]
    assert records.context.value[records.context.name == "age"].tolist() == ["[50-60)", "[60-70)"]
    assert not any(text in stored(records) for text in ("Caucasian", "readmitted", "<30"))


def test_mimic_dates_diagnoses_at_discharge(load):
    records = load(MIMIC, "MIMIC-IV")
    events = records.events
    assert events.term.tolist() == ["test:Glucose, Urine", "substance:Heparin", "ICD10CM:E11.22", "ICD9CM:E849.7"]
    assert (events.time.dt.day.tolist(), events.value.tolist()) == ([2, 3, 9, 9], ["100", "5000", "", ""])
    assert records.patients.birth_year.tolist() == [2090]
    with pytest.raises(InputError, match="admissions table"):
        load({"diagnoses_icd.csv": MIMIC["diagnoses_icd.csv"]})


def test_mimic_keeps_a_result_that_is_only_in_the_comments(load):
    header = "subject_id,itemid,charttime,value,valuenum,valueuom,comments\n"
    rows = [f"1,51492,2150-01-02,,,,{text}\n" for text in ("NEG.", "<0.01.  See ___.", "Called to Zelda.", "___")]
    assert load(header + "".join(rows)).events.value.tolist() == ["NEG", "<0.01"]


def test_omop_knows_common_answers_and_ruled_out_conditions_without_a_vocabulary(load):
    files = {
        "m.csv": "person_id,measurement_concept_id,measurement_date,value_as_concept_id\n1,13,2021-03-07,9189\n",
        "c.csv": "person_id,condition_concept_id,condition_start_date,condition_status_source_value\n"
        "1,11,2021-03-05,Ruled out\n",
    }
    assert load(files, "OMOP CDM").events.value.tolist() == ["Negative"]


def test_omop(load, stored):
    records = load(OMOP, "OMOP CDM")
    assert records.events.term.tolist() == ["ICD10CM:E11.21", "ICD10:I50.9", "LOINC:4548-4"]
    assert (records.events.value[2], records.events.number[2]) == (">=53", pytest.approx(7, abs=0.01))
    assert "Zelda" not in stored(records)


@pytest.mark.parametrize(
    ("files", "table", "row", "term"),
    [
        (MIMIC, "labevents.csv", "1,51478,2151-01-01 06:00:00,NEG,,\n", "test:Glucose, Urine"),
        (MIMIC, "labevents.csv", "1,51478.0,2151-01-01 06:00:00,NEG,,\n", "test:Glucose, Urine"),
        (OMOP, "MEASUREMENT.csv", "1.0,13,2022-01-01,NULL,6,8554\n", "LOINC:4548-4"),
        (OMOP, "CONDITION_OCCURRENCE.csv", "1,11,2022-01-01,77,12\n", "ICD10CM:E11.21"),
    ],
)
def test_a_night_of_one_table_without_its_dictionary_appends(load, files, table, row, term):
    old = load(files)
    records = append(old, load({"night.csv": files[table] + row}))
    assert records.events.term.tolist() == [*old.events.term, term]
    pd.testing.assert_frame_equal(records.patients, old.patients)


def test_synthea_reads_only_conditions_among_the_tables_like_it(load):
    header = "START,STOP,PATIENT,ENCOUNTER,CODE,DESCRIPTION"
    files = {
        "conditions.csv": f"{header}\n2021-03-05,,a1,e1,44054006,Diabetes\n",
        "allergies.csv": f"{header}\n2021-03-05,,a1,e1,300916003,Latex allergy\n",
        "procedures.csv": f"{header},BASE_COST\n2021-03-05,,a1,e1,430193006,Reconciliation,1\n",
    }
    assert load(files, "Synthea CSV").events.term.tolist() == ["SNOMED:44054006"]


@pytest.mark.parametrize(
    "table",
    [
        "encounter_id,patient_nbr,gender,age,diag_1,diag_2,diag_3,max_glu_serum,A1Cresult,discharge_disposition_id\n"
        "8,1,Male,[60-70),428,?,?,None,None,11\n9,2,Male,[60-70),428,?,?,None,None,13\n",
        "subject_id,gender,anchor_age,anchor_year,dod\n1,M,60,2150,2151-01-01\n2,M,60,2150,\n",
        "subject_id,hadm_id,dischtime,deathtime\n1,8,2151-01-01,2151-01-01 08:00:00\n2,9,2151-01-01,\n",
        "PERSON_ID,DEATH_DATE,DEATH_TYPE_CONCEPT_ID\n1,2021-03-05,0\n",
        "Id,BIRTHDATE,DEATHDATE,GENDER\n1,1950-01-01,2021-03-05,M\n2,1950-01-01,,M\n",
        "patient,date of death\n1,05/03/2021\n2,-\n3,1900-01-01\n4,9999-12-31\n",
        "患者编号,是否死亡\n1,是\n2,否\n",
        "patient,date,kind,name,value\n1,2021-03-05,death,,\n2,2021-03-05,death,,no\n",
    ],
)
def test_a_death_is_noted_and_outlasts_later_files(load, table):
    patients = append(load(table), load("patient,sex\n1,M\n")).patients
    assert patients.patient[patients.deceased].tolist() == ["1"]


def test_mimic_iii_is_not_taken_for_mimic_iv(load):
    with pytest.raises(InputError, match="MIMIC-III"):
        load({"l.csv": MIMIC["labevents.csv"], "d.csv": "ROW_ID,SUBJECT_ID,HADM_ID,ICD9_CODE\n1,1,9,4280\n"})


def test_omop_goes_by_the_date_and_keeps_icd_to_diagnoses(load):
    measurements = (
        "person_id,measurement_concept_id,measurement_date,measurement_datetime,measurement_source_concept_id,"
        "encounter_id\n1,13,2021-03-07,1970-01-01 00:00:00,12,\n1,13,2021-03-08,2021-03-08 09:00:00,0,\n"
    )
    events = load({"c.csv": OMOP["CONCEPT.csv"], "m.csv": measurements}).events
    assert events.time.tolist() == [datetime(2021, 3, 7), datetime(2021, 3, 8, 9)]
    assert events.term.tolist() == ["LOINC:4548-4"] * 2


@pytest.mark.parametrize(
    ("code", "item"),
    [
        ("LAB//RESULT//50912//mg/dL", Item("TESTED", unit="mg/dL", own_code="50912")),
        ("DIAGNOSIS//ICD//10CM//E1122", Item("DIAGNOSED", "ICD10CM", "E1122")),
        ("MEDICATION//START//Insulin//00002821501", Item("TOOK", code="Insulin")),
        ("INFUSION//START//223258//units/hour", Item("TOOK", own_code="223258")),
        ("Blood Pressure//SYSTOLIC", Item("TESTED", name="Systolic Blood Pressure")),
        ("LAB//SPECIMEN_COLLECTED//50912//STAT", Item()),
        ("MEDICATION//END//Insulin//00002821501", Item()),
        ("MEDICATION//Insulin//Stopped//00002821501", Item()),
        ("SNOMED/184099003", Item()),
    ],
)
def test_the_spellings_of_other_meds_converters(code, item):
    assert read_code(code, True, "", "") == item


def test_a_folder_of_two_formats_is_refused(load):
    with pytest.raises(InputError, match="mixes formats"):
        load(MIMIC | OMOP)


def test_meds(tmp_path):
    day = datetime(2021, 3, 5)
    rows = [
        (None, "GENDER//F", None),
        (None, "DISTANCE", 3),
        (None, "ICD10CM/I10", None),
        (datetime(1950, 6, 7), "MEDS_BIRTH", None),
        (day, "LAB//50971//mEq/L", 4.1),
        (day, "MEDS_DEATH", None),
        (day, "LOINC/4548-4", 7.2),
        (day, "Weight (Lbs)", 154.3),
        (day, "DIAGNOSIS//ICD//9//25040", None),
        (day, "MEDICATION//START//Insulin", None),
        *(
            (day, code, None)
            for code in ("MEDICATION//STOP//Insulin", "MEDICATION//Insulin//Not Given", "PROCEDURE//1")
        ),
    ]
    data = pd.DataFrame(rows, columns=["time", "code", "numeric_value"]).astype({"numeric_value": "float32"})
    data.assign(subject_id=5).to_parquet(tmp_path / "0.parquet")
    codes = {"code": ["LAB//50971//mEq/L", "PROCEDURE//1"], "parent_codes": [["LOINC/2823-3"], ["SNOMED/80146002"]]}
    pd.DataFrame(codes).to_parquet(tmp_path / "codes.parquet")
    name, records = read_emr(tmp_path, EmrOptions())
    assert (name, records.patients.to_numpy().tolist()) == ("MEDS", [["5", "female", 1950, "", True]])
    assert records.events.term.tolist() == [
        "ICD10CM:I10",
        "LOINC:2823-3",
        "LOINC:4548-4",
        "test:Weight",
        "ICD9CM:250.40",
        "substance:Insulin",
    ]
    assert records.events.value.tolist()[1:4] == ["4.1", "7.2", "154.3"]
    (tmp_path / "0.parquet").write_bytes((tmp_path / "0.parquet").read_bytes()[:-9])
    with pytest.raises(InputError, match="cut off"):
        read_emr(tmp_path, EmrOptions())


def test_meds_in_the_types_that_pandas_saves(tmp_path):
    rows = {"subject_id": [12345678901234.0], "time": [None], "code": ["GENDER//F"], "text_value": [float("nan")]}
    pq.write_table(pa.table(rows), tmp_path / "0.parquet")
    rows |= {"time": [datetime(2021, 3, 5).date()], "code": ["LAB//1"], "numeric_value": [7.2]}
    pq.write_table(pa.table(rows), tmp_path / "1.parquet")
    pq.write_table(pa.table({"code": ["LAB//1"], "parent_codes": ["LOINC/4548-4"]}), tmp_path / "codes.parquet")
    records = read_emr(tmp_path, EmrOptions())[1]
    assert records.patients[["patient", "sex"]].to_numpy().tolist() == [["12345678901234", "female"]]
    assert records.events[["term", "value"]].to_numpy().tolist() == [["LOINC:4548-4", "7.2"]]

    pq.write_table(pa.table(rows).drop_columns("time"), tmp_path / "2.parquet")
    with pytest.raises(InputError, match="no column time"):
        read_emr(tmp_path, EmrOptions())
    delta = {"use_dictionary": False, "column_encoding": {"code": "DELTA_BYTE_ARRAY"}}
    pq.write_table(pa.table(rows), tmp_path / "2.parquet", **delta)
    with pytest.raises(InputError, match="delta encoding"):
        read_emr(tmp_path, EmrOptions())


LONG_TEXTS = pa.DictionaryArray.from_arrays([0] * 1000, ["x" * 100_000])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"code": LONG_TEXTS}, "expands"),
        ({"time": LONG_TEXTS}, "expands"),
        ({"parent_codes": pa.ListArray.from_arrays(range(1001), LONG_TEXTS)}, "expands"),
        ({"code": pa.array([b"\xff"] * 1000).view(pa.string())}, "damaged"),
        ({"time": ["2021-03-05"] * 1000}, "time, of timestamps"),
        ({"subject_id": [1.5] * 1000}, "subject_id, of whole numbers"),
        ({"time": pa.array([2**62] * 1000, pa.timestamp("ms"))}, "outside the years"),
    ],
)
def test_meds_beyond_the_limits_is_refused(tmp_path, column, message):
    rows = {"subject_id": [1] * 1000, "time": [datetime(2021, 3, 5)] * 1000, "code": ["LAB//1"] * 1000}
    pq.write_table(pa.table(rows | column), tmp_path / "0.parquet", store_schema=False)
    with pytest.raises(InputError, match=message):
        read_emr(tmp_path, EmrOptions())


def test_a_known_table_without_rows_is_not_read_as_an_event_table(load):
    with pytest.raises(InputError, match="No patient records"):
        load(MIMIC["labevents.csv"].splitlines()[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "name", "patients", "diagnoses"),
    [
        ("mimic_iv_demo", "MIMIC-IV", 100, 4506),
        ("meds", "MEDS", 20, 541),
        ("synthea_csv", "Synthea CSV", 22, 976),
        ("omop", "OMOP CDM", 28, 470),
        ("fhir_ndjson", "FHIR R4", 13, 555),
        ("fhir_bundles", "FHIR R4", 37, 525),
    ],
)
def test_public_samples(real_data, folder, name, patients, diagnoses):
    found, records = read_emr(real_data / "emr" / folder, EmrOptions())
    assert (found, len(records.patients), (records.events.kind == "DIAGNOSED").sum()) == (name, patients, diagnoses)
    assert records.events.time.notna().all()
    assert not records.events.value.str.contains("Underpass|Boulevard").any()
    assert not label(records.events, read_outcomes(real_data / "emr" / "complication_codes.csv")).empty


@pytest.mark.slow
def test_all_of_uci(real_data):
    folder = real_data / "emr" / "uci_diabetes130"
    _, records = read_emr(folder, EmrOptions())
    assert (len(records.patients), records.context.groupby("patient").order.max().sum()) == (71_518, 101_766)
    assert label(records.events, read_outcomes(folder / "benchmark_outcomes.csv")).outcome.nunique() == 8


def test_an_omop_number_is_in_the_standard_unit(load):
    header = "person_id,measurement_concept_id,measurement_date,value_as_number,unit_concept_id,unit_source_value,"
    rows = "value_source_value\n1,13,2021-03-07,2.5,21,lb,5.5\n1,14,2021-03-07,2.5,22,lb,5.5\n"
    rows += "1,15,2021-03-07,5.5,22,lb,5.5\n"
    events = load({"m.csv": header + rows, "c.csv": OMOP["CONCEPT.csv"] + "21,kilogram,UCUM,kg\n"}).events
    assert events.unit.tolist() == ["kg", "OMOP22", "lb"]


def test_omop_without_its_vocabulary_reads_icd_9_source_values_and_reports_the_rest(load):
    header = "person_id,condition_concept_id,condition_start_date,condition_source_value\n"
    records = load(header + "1,11,2021-03-05,25050\n1,12,2021-03-05,5853\n1,13,2021-03-05,\n")
    assert records.events.term.tolist() == ["ICD9CM:250.50", "ICD9CM:585.3", "condition:OMOP 13"]
    assert "1 rows have only a concept id" in records.notes[0]


def test_an_unused_table_may_be_of_any_size_and_is_reported(tmp_path):
    (tmp_path / "person.csv").write_text(OMOP["PERSON.csv"].replace("person_source_value", "care_site_id"))
    (tmp_path / "LICENSE.txt").write_text("Open Database License\n")
    with (tmp_path / "note.csv").open("w") as unused:
        unused.write("note_id,person_id,note_text\n" + "1,1,text\n" * 200_000)
        unused.truncate(2_400_000_000)
    notes = " ".join(read_emr(tmp_path, EmrOptions())[1].notes)
    assert "not read: care_site_id" in notes
    assert "Files that are not read: 1. Their places" in notes


def test_mimic_leaves_out_spare_tubes_and_flushes(load):
    files = MIMIC | {
        "d_labitems.csv": MIMIC["d_labitems.csv"] + "7,Pink Top Hold,Blood,Chemistry\n",
        "labevents.csv": MIMIC["labevents.csv"] + "1,7,2150-01-02,HOLD,,\n1,50955,2150-01-02,HOLD,,\n",
        "prescriptions.csv": MIMIC["prescriptions.csv"] + "1,2150-01-03,MAIN,Saline Flush,3,mL\n",
    }
    records = load(files)
    assert records.events.term.tolist() == load(MIMIC).events.term.tolist()
    assert records.events.specimen[0] == "Urine"
    assert any("3 rows have no clinical content" in note for note in records.notes)
