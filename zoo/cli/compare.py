"""`zoo compare`."""

import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from zoo.cli.arguments import path_of, take_with_paths
from zoo.errors import ConfigError, DataError, check_choice
from zoo.files import write_file
from zoo.progress import log
from zoo.report.finding import Found, find_results
from zoo.report.ranking import rank
from zoo.report.tables import Report, section_of
from zoo.runs.folder import CONFIG, ERROR, HISTORY, PREVIEWS, RESUME, RUN

OPTIONS = ("split", "format", "output", "per_class", "published", "picture")
FORMATS = {".txt": "terminal", ".md": "markdown", ".csv": "csv", ".tex": "latex", ".html": "html"}


def main(arguments: Sequence[str]) -> None:
    own, places = take_with_paths(arguments, OPTIONS)
    places = places or [Path("runs")]
    check_choice("split", split := own.get("split", "test"), ("test", "val"))
    output, picture = path_of(own.get("output")), path_of(own.get("picture"))
    form = _format(own.get("format"), output)
    output = output or (Path("report.html") if form == "html" else None)
    per_class, published = _flag(own, "per_class", form == "html"), _flag(own, "published", True)
    if picture is not None and picture.suffix.lower() != ".png":
        raise ConfigError(f"picture={picture} is not a PNG file's name. End it with .png.")

    found = find_results(places, split)
    if not found.results and not found.problems:
        raise DataError(f"There are no runs in {', '.join(map(str, places))}. Name folders that zoo train wrote.")
    for target in filter(None, (output, picture)):
        _check_target(target, found)
    rankings = rank(found.results)
    report = Report([section_of(ranking, per_class, published) for ranking in rankings], found.problems)
    writer = import_module(f"zoo.report.formats.{form}")
    if output is not None:
        write_file(output, writer.render(report))
        log.info("Wrote %s", output)
    elif form == "terminal":
        writer.show(report)
    else:
        sys.stdout.write(writer.render(report))
    if picture is not None:
        from zoo.report.previews import draw_galleries

        for path in draw_galleries(picture, rankings):
            log.info("Wrote %s", path)


def _flag(own: dict[str, str], key: str, default: bool) -> bool:
    check_choice(key, value := own.get(key, str(default)).lower(), ("true", "false"))
    return value == "true"


def _format(given: str | None, output: Path | None) -> str:
    if given is not None:
        check_choice("format", given, FORMATS.values())
        return given
    if output is not None and output.suffix.lower() not in FORMATS:
        raise ConfigError(f"output={output} names no format. End it with one of {', '.join(FORMATS)}, or set format.")
    return "terminal" if output is None else FORMATS[output.suffix.lower()]


def _check_target(target: Path, found: Found) -> None:
    real = target.resolve()
    if real.is_dir():
        raise ConfigError(f"{target} is a folder. Name a file in it.")
    folder = real.parent.parent if real.parent.name == PREVIEWS else real.parent
    is_own = (
        real.name in (CONFIG, RUN, HISTORY, ERROR, RESUME) or real.suffix == ".safetensors" or folder != real.parent
    )
    is_in_run = (folder / CONFIG).exists() or any(file.parent == folder for file in found.files)
    if real in found.files or (is_own and is_in_run):
        raise ConfigError(f"{target} belongs to a run, whose files are never replaced. Choose another name.")
