"""`models.py:Book`: a type from a Python file, which is imported for that, and so runs."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import re
import sys
import traceback
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from grammarkit.errors import GrammarError, Position
from grammarkit.files.encoding import NoSuchPartError
from grammarkit.pointers import Steps
from grammarkit.report import brief, nearest, one_of, shortened

_CLASS = re.compile(r"^class +([^\W_]\w*)", re.MULTILINE)
_MOST_LISTED = 8

# The modules that the last file imported from beside it. Those beside another file may have their names.
_neighbours: dict[str, Path] = {}


def load_type(path: Path, text: str, name: str | None) -> Any:
    """`name` may have dots. Nothing is imported without one."""
    classes = _CLASS.findall(text)
    if not name:
        hint = f"as in {path.name}:{classes[0] if classes else 'Book'}, which imports the file"
        raise NoSuchPartError("name a type after the name of a Python file", hint=hint)
    value: Any = _module(path.resolve(), text)
    for index, word in enumerate(words := name.split(".")):
        try:
            value = getattr(value, word)
        except AttributeError:
            near = nearest(word, (known for known in dir(value) if not known.startswith("_")))
            if near:
                hint = (
                    f"did you mean {one_of(['`' + '.'.join([*words[:index], one]) + '`' for one in near])}?"
                )
            else:
                hint = f"its classes are {', '.join(classes[:_MOST_LISTED]) or 'none'}"
                hint += " and others" * (len(classes) > _MOST_LISTED)
            raise NoSuchPartError(f"the file defines no {brief(name)}", hint=hint) from None
    return value


def offset_in_python(text: str, name: str, steps: Steps) -> int:
    """Where the class or field that a pointer into the type's schema stands for is defined, more or less."""
    name = name.rpartition(".")[2]
    offset = 0
    if len(steps) > 1 and steps[0] == "$defs":
        offset, name, steps = offset_in_python(text, name, ()), steps[1], steps[2:]
    word = re.escape(name)
    found = re.search(rf"^[ \t]*(?:class|def|type) +({word})\b|^({word}) *[:=]", text, re.MULTILINE)
    if found is None:
        return offset
    if len(steps) > 1 and steps[0] == "properties":
        field = rf".*\n(?:(?:[ \t].*)?\n)*?[ \t]+({re.escape(steps[1])}) *:"
        found = re.compile(field).match(text, found.end()) or found
    return found.start(found.lastindex or 0)


def _module(path: Path, text: str) -> ModuleType:
    """The file's folder, or that of its outermost package, is on `sys.path` meanwhile, as for a script."""
    top = path.parent if path.stem == "__init__" else path
    while (top.parent / "__init__.py").is_file() and top.parent != top:
        top = top.parent
    root = top.parent
    names = [name for name in path.relative_to(root).with_suffix("").parts if name != "__init__"]
    for stale in [name for name, folder in _neighbours.items() if folder != root]:
        del _neighbours[stale]
        sys.modules.pop(stale, None)
    importlib.invalidate_caches()
    # A module that the program can import itself must be that very one, or its classes would be strangers.
    is_importable = _is_at(names[0], top)
    before = set(sys.modules)
    sys.path.insert(0, str(root))
    try:
        if not (is_importable or (top.is_dir() and _is_at(names[0], top))):
            names[0] = _under_own_name(top, text)
        return importlib.import_module(".".join(names))
    except (Exception, SystemExit) as error:
        raise _import_error(path, error) from error
    finally:
        sys.path.remove(str(root))
        for name in () if is_importable else sys.modules.keys() - before:
            file = getattr(sys.modules[name], "__file__", None)
            if isinstance(file, str) and file.startswith(str(root / name.partition(".")[0])):
                _neighbours[name] = root


def _is_at(name: str, top: Path) -> bool:
    """Whether importing the name gives this file or package."""
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", None)
    else:
        spec: ModuleSpec | None = importlib.util.find_spec(name) if name.isidentifier() else None
        origin = spec and spec.origin
    return isinstance(origin, str) and Path(origin).resolve() in (top, top / "__init__.py")


def _under_own_name(top: Path, text: str) -> str:
    """Imports a file or package under a name that hides no other module, and that changes with the text."""
    digest = hashlib.sha256(f"{top}\n{text}".encode(errors="replace")).hexdigest()[:8]
    name = re.sub(r"\W", "_", top.stem) + "_" + digest
    if name not in sys.modules:
        loader = SourceFileLoader(name, str(top / "__init__.py" if top.is_dir() else top))
        spec = importlib.util.spec_from_file_location(name, loader.path, loader=loader)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return name


def _import_error(path: Path, error: BaseException) -> GrammarError:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
    ]
    position = Position(lines[-1], 1) if lines and lines[-1] else None
    cause = str(error)
    if isinstance(error, SyntaxError) and error.filename == str(path) and error.lineno:
        position, cause = Position(error.lineno, error.offset or 1), error.msg
    cause = shortened(cause.strip().partition("\n")[0], 300)
    hint = (
        'put what the script does under `if __name__ == "__main__":`' if type(error) is SystemExit else None
    )
    return GrammarError(f"importing the file raised {type(error).__name__}: {cause}", position, hint)
