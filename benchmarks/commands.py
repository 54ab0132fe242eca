"""Time each command, from an empty workspace: python -m benchmarks.commands [--data DATA] [--reference] [--patients]

Without --data, the input is the bundled example.
"""

import argparse
import csv
import random
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.loading import multiply, read_rows, timed
from pipeline.steps.demo import EXAMPLE
from pipeline.workspace import Workspace

OTHERS = ("liver_cancer", "lung_cancer", "copd")
BEST = "MATCH (a)-[p:PREDICTED]->(b) RETURN a.name, p.relation, b.name, p.score ORDER BY p.score DESC LIMIT 20"


def source_paths(data):
    """Of DiaKG, SDKG-11 diabetes, its names and the TCM guidelines."""
    if data:
        names = "diakg", "sdkg/diabetes", "sdkg/diabetes_names.tsv", "tcm/diabetes_tcm_triples.tsv"
        return [data / name for name in names]
    return [EXAMPLE / name for name in ("diakg", "sdkg", "sdkg_names.tsv", "tcm.tsv")]


def name_copies(folder, real_names):
    """A file with a distinct name for each id: the start of one real name of its type, and the end of another.

    SDKG-11 publishes names for diabetes alone, and an id without a name costs the aligner nothing.
    """
    with real_names.open(encoding="utf-8", newline="") as file:
        real = list(csv.DictReader(file, delimiter="\t"))
    names, of_type, draw = {row["id"]: row["name"] for row in real}, defaultdict(list), random.Random(0)
    for row in real:
        of_type[row["type"]].append(row["name"].split())
    taken, ids = set(names.values()), sorted({end for _, _, head, _, tail in read_rows(folder) for end in (head, tail)})
    for id_ in ids:
        kind = id_.partition("-")[0]
        while id_ not in names:
            first, last = draw.choices(of_type[kind], k=2)
            name = " ".join(first[: (len(first) + 1) // 2] + last[len(last) // 2 :])
            if kind in ("gene", "mirna"):
                name = f"{first[0]}{draw.choice('ABLP')}{draw.randrange(1, 100)}"
            if name not in taken:
                names[id_] = name
                taken.add(name)
    with (path := folder.with_name("more_names.tsv")).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t").writerows([("id", "name"), *((id_, names[id_]) for id_ in ids)])
    return path


def sources(arguments, home):
    data = arguments.data
    diakg, sdkg, names, tcm = source_paths(data)
    yield "db start", ["db", "start"]
    yield "load diakg", ["load", "diakg", diakg]
    yield "load sdkg", ["load", "sdkg", sdkg, "--names", names]
    yield "load tcm", ["load", "tcm", tcm]
    if arguments.reference:
        yield "load reference", ["load", "reference", (data or EXAMPLE) / "reference"]
    if arguments.copies:
        # In a process of its own, since a child's peak memory counts what its parent held.
        with ProcessPoolExecutor(1) as pool:
            others = pool.submit(multiply, [data / "sdkg" / name for name in OTHERS], home / "more", arguments.copies)
            more_names = pool.submit(name_copies, others.result(), names)
        yield "load sdkg, the other graphs", ["load", "sdkg", others.result(), "--names", more_names.result()]


def steps(arguments, home):
    data, tcm = arguments.data, source_paths(arguments.data)[-1]
    yield from sources(arguments, home)
    yield "align", ["align"]
    yield "complete", ["complete"]
    yield "query", ["query", BEST]
    yield "--help", ["--help"]
    yield "status", ["status"]
    yield "run, nothing changed", ["run"]
    yield "why", ["why", "二甲双胍"]
    yield "predict", ["predict", "二甲双胍"]
    yield "explain", ["explain", "二甲双胍", "TREATS", "肥胖"]
    yield "query about", ["query", "about", "--param", "entity=2型糖尿病"]
    yield "review list", ["review", "list"]
    yield "review reject", ["review", "reject", "二甲双胍", "TREATS", "低血糖"]
    yield "run, warm", ["run"]
    yield "unmerge", ["unmerge", "二甲双胍"]
    yield "merge", ["merge", "二甲双胍", "Metformin"]
    yield "review export", ["review", "export", home / "sheet.xlsx"]
    yield "review import", ["review", "import", home / "sheet.xlsx"]
    yield "runs", ["runs"]
    yield "snapshot", ["snapshot"]
    yield "rollback", ["rollback"]
    yield "report", ["report", "--out", home / "report.html"]
    yield "db backup", ["db", "backup", home / "backup.zip"]
    yield "unload tcm", ["unload", tcm.stem]
    yield "db restore", ["db", "restore", home / "backup.zip", "--force"]
    if arguments.patients:
        yield "load emr, all of UCI", ["load", "emr", data / "emr/uci_diabetes130/dataset_diabetes.zip"]
        yield "run, training on UCI", ["run"]
        yield "review reject, beside UCI", ["review", "reject", "二甲双胍", "TREATS", "骨折"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--copies", type=int, help="of three more SDKG-11 graphs; 6 makes ten times the facts")
    parser.add_argument("--reference", action="store_true", help="load the reference set too")
    parser.add_argument("--patients", action="store_true", help="then load UCI Diabetes-130, and run again")
    parser.add_argument("--keep", type=Path, help="an empty folder to leave the workspace in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = arguments.keep or Path(scratch)
        workspace = Workspace(home, home / "mellitus.toml")
        print("| Command | Seconds | Peak MB |\n|---|---|---|")
        try:
            for name, words in steps(arguments, workspace.create()):
                output, seconds, peak = timed(workspace, *words)
                print(output, file=sys.stderr)
                print(f"| {name} | {seconds:.1f} | {peak:.0f} |", flush=True)
        finally:
            workspace.server.stop()


if __name__ == "__main__":
    main()
