"""Write a lock of the jars that a Maven artifact needs: python -m scripts.lock_jars GROUP:ARTIFACT:VERSION > FILE"""

import hashlib
import sys
from concurrent.futures import ThreadPoolExecutor

import jgo


def lock_line(artifact) -> str:
    folder = f"{artifact.groupId.replace('.', '/')}/{artifact.artifactId}/{artifact.version}"
    return f"{hashlib.sha256(artifact.resolve().read_bytes()).hexdigest()}  {folder}/{artifact.filename}"


if __name__ == "__main__":
    jars = [artifact for artifact in jgo.resolve(sys.argv[1]) if artifact.packaging == "jar"]
    with ThreadPoolExecutor(8) as pool:
        print("\n".join(sorted(set(pool.map(lock_line, jars)), key=lambda line: line.split()[1])))
