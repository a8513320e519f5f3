"""`zoo view`."""

from collections.abc import Sequence
from pathlib import Path

from zoo.cli.arguments import path_of, take_with_paths
from zoo.errors import ConfigError, check_choice
from zoo.files import write_file
from zoo.progress import log
from zoo.report.viewing import as_page, read_sight, show_in_window


def main(arguments: Sequence[str]) -> None:
    own, files = take_with_paths(arguments, ("output", "up", "color", "columns"))
    if len(files) != 1:
        raise ConfigError(f"zoo view takes one file, and was given {len(files)}. Put quotes around a name with spaces.")
    check_choice("up", up := own.get("up", "z"), "xyz")
    output = path_of(own.get("output"))
    if output is not None and output.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"output={output} is not a page's name. End it with .html.")
    sight = read_sight(files[0], up, own.get("color"), own.get("columns"))
    if output is None:
        try:
            return show_in_window(sight)
        except ConfigError as error:
            log.info("%s\nWriting a page instead.", error)
    output = output or Path(f"{sight.name}.html")
    write_file(output, as_page(sight))
    print(f"{files[0]}: {sight.caption} -> {output}")
    return None
