"""`zoo compare`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from zoo.cli.arguments import take
from zoo.errors import DataError, check_choice
from zoo.metrics import METRICS
from zoo.report.results import find_results


def main(arguments: Sequence[str]) -> None:
    own, folders = take(arguments, ("split",))
    check_choice("split", own.get("split", "test"), ("test", "val"))
    results, problems = find_results(map(Path, folders or ["runs"]), own.get("split", "test"))
    if not results and not problems:
        raise DataError(f"There are no runs in {', '.join(folders or ['runs'])}. Name folders that zoo train wrote.")
    tables = defaultdict(list)
    for path, result in results.items():
        tables[result["data"]["name"], result["split"], result["protocol"], result["fingerprint"]].append(
            (path, result)
        )
    for (name, split, protocol, _), rows in tables.items():
        print(f"{name}, {split} split: {protocol}")
        for path, result in rows:
            scores = "  ".join(f"{METRICS[key].title} {METRICS[key].show(v)}" for key, v in result["metrics"].items())
            print(f"  {result['model']}  {scores}  {path}")
    for path, problem in problems.items():
        print(f"{path}: {problem}")
