"""One result in a few lines."""

from collections.abc import Mapping
from typing import Any

from zoo.metrics import describe


def summary(result: Mapping[str, Any]) -> str:
    data = result["data"]
    if not result["metrics"]:
        return f"{result['model']} was trained on {data['name']}, and not scored."
    title = f"{result['model']} on {data['name']}, {result['split']} split ({result['samples']:,} samples)"
    return f"{title}: {describe(result['metrics'])}\nProtocol: {result['protocol']}. {data['note']}".rstrip()
