"""The grammars that ship with the package."""

from pathlib import Path
from typing import Any

from grammarkit.errors import GrammarError
from grammarkit.files import EXTENSIONS
from grammarkit.report import suggestion

_PACKAGE = Path(__file__).parents[1]


def builtin_paths() -> dict[str, Path]:
    """Each grammar's file, by the part of its name before the first dot."""
    # A wheel has the folder inside the package; a checkout or an editable install has it beside the package.
    folder = _PACKAGE / "grammars"
    if not folder.is_dir():
        folder = _PACKAGE.parent / "grammars"
    return {
        path.name.partition(".")[0]: path for path in sorted(folder.glob("*")) if path.suffix in EXTENSIONS
    }


def builtin_options(path: Path | None) -> dict[str, Any]:
    """How the file is to be read, if it is one of these."""
    if path is None or path.name not in ("python3.lark", "select.lark"):
        return {}
    if path.resolve() != builtin_path(path.name).resolve():
        return {}
    from lark.indenter import PythonIndenter

    return {"lexer": "basic", "postlex": PythonIndenter() if path.name == "python3.lark" else None}


def find_builtin(name: str) -> Path | None:
    """By its short name, or that of its file."""
    return next((path for stem, path in builtin_paths().items() if name in (stem, path.name)), None)


def builtin_path(name: str) -> Path:
    if path := find_builtin(name):
        return path
    paths = builtin_paths()
    raise GrammarError(
        f"no built-in grammar is named {name[:100]!r}; there are {', '.join(paths)}",
        hint=suggestion(name, paths, repr),
    )
