"""`zoo predict`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zoo import ops
from zoo.cli.arguments import names_in, pairs, require, take
from zoo.datasets.folders import find_files
from zoo.errors import ConfigError, DataError, ZooError, check_choice
from zoo.files import csv_text, write_file
from zoo.predictor import Predictor, load
from zoo.progress import log, progress
from zoo.registry import import_plugins

OWN = ("run", "input", "output", "up", "format", "preview", "device", "checkpoint", "ops", "plugins")


def main(arguments: Sequence[str]) -> None:
    own, rest = take(arguments, OWN)
    require(own, "run", "input", "output")
    check_choice("preview", own.get("preview", "true").lower(), ("true", "false"))
    import_plugins(names_in(own.get("plugins", "")))
    predictor = load(own["run"], own.get("device", "auto"), own.get("checkpoint"))
    options = _options(predictor, pairs(rest)) | {"up": own.get("up")}
    source, output = Path(own["input"]).expanduser(), Path(own["output"]).expanduser()
    if "up" not in own:
        log.info("Assuming that %s is up, as in the training data. Set up= if it isn't.", predictor.task.info.up)
    in_one_table = source.is_dir() and output.suffix.lower() == ".csv" and predictor.task.prediction.is_one_row
    into_folder = source.is_dir() or output.is_dir() or not output.suffix or own["output"].endswith("/")
    inputs = _inputs(predictor, source, output)
    targets = _targets(predictor, inputs, source, output, own.get("format")) if into_folder else {source: output}
    preview = own.get("preview", "").lower() == "true"
    if in_one_table:
        targets = {path: output.with_suffix("") / target.relative_to(output) for path, target in targets.items()}
    _check_outputs(predictor, inputs, [output] if in_one_table else [], list(targets.values()), preview)
    rows, failed = [], 0
    with ops.use_backend(own.get("ops", "auto")), progress("Predicting", len(targets)) as advance:
        for path, target in targets.items():
            try:
                result = predictor.predict(path, **options)
                if in_one_table:
                    rows.append({"file": path.relative_to(source).as_posix()} | result.row())
                else:
                    result.save(target)
                if preview:
                    result.save(_picture_of(target))
                print(f"{path}: {result} -> {output if in_one_table else target}")
            except ZooError as error:
                if not source.is_dir() or isinstance(error, ConfigError):
                    raise
                log.error("Failed: %s", error)
                failed += 1
            advance()
    if rows:
        write_file(output, csv_text([rows[0], *(row.values() for row in rows)]))
    if failed:
        raise ZooError(f"{failed} of {len(targets)} files failed, as listed above. The others' results are saved.")


def _options(predictor: Predictor, given: dict[str, str]) -> dict[str, Any]:
    if not given:
        return {}
    from zoo.settings import checked

    typed = given | {key: names_in(given[key]) for key in ("columns", "box", "centre") if "," in given.get(key, "")}
    found = checked(predictor.task.predict, typed, skip=("model", "source", "up"), also=OWN)
    return {key: found[key] for key in given}


def _inputs(predictor: Predictor, source: Path, output: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    if output.resolve() == source.resolve():
        raise ConfigError(f"output={output} is the input folder, whose files are never replaced. Choose another.")
    suffixes, inner = predictor.task.input_suffixes, output.resolve().is_relative_to(source.resolve())
    # Earlier results in an output folder within the input are not inputs.
    found = [
        p for p in find_files(source, suffixes) if not (inner and p.parent.resolve().is_relative_to(output.resolve()))
    ]
    if not found:
        raise DataError(f"input={source} holds no {', '.join(sorted(suffixes))} files. Name a folder that has some.")
    return found


def _targets(
    predictor: Predictor, inputs: list[Path], source: Path, folder: Path, wanted: str | None
) -> dict[Path, Path]:
    """The input's own format where that is LAS, which keeps its header and fields, and otherwise the usual one."""
    known = predictor.task.prediction.suffixes
    stems, targets = Counter(str(path.with_suffix("")).casefold() for path in inputs), {}
    for path in inputs:
        suffix = path.suffix.lower() if path.suffix.lower() in {".las", ".laz"} & {*known} else known[0]
        name = path.name if stems[str(path.with_suffix("")).casefold()] > 1 else path.stem
        place = folder / path.parent.relative_to(source) if source.is_dir() else folder
        targets[path] = place / f"{name}.{(wanted or suffix).lstrip('.')}"
    return targets


def _picture_of(target: Path) -> Path:
    return target.with_name(f"{target.stem}_preview.png")


def _check_outputs(
    predictor: Predictor, inputs: list[Path], tables: list[Path], targets: list[Path], preview: bool
) -> None:
    """Before any work, so that a long prediction isn't lost to its name."""
    sources = {path.resolve() for path in inputs}
    for target in (*tables, *targets, *(map(_picture_of, targets) if preview else ())):
        predictor.task.prediction.check_name(target)
        if target.resolve() in sources:
            raise ConfigError(f"{target} is an input, which is never replaced. Choose another output.")
