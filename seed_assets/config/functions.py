"""A project's own Python functions, named in its config as `file.py:function`."""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import symtable
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from seed_assets.config.mistakes import suggestion
from seed_assets.config.secrets import redact
from seed_assets.errors import SourceError

# The current folder belongs to the whole process.
_moving = threading.RLock()
_MODULE_PREFIX = "_seed_"


@dataclass(frozen=True)
class Function:
    root: Path
    file: str
    name: str
    digest: str  # of the file, so that an edit to it is an edit to the rules

    def __str__(self) -> str:
        return f"{self.file}:{self.name}"

    def load(self) -> Callable[..., Any]:
        try:
            function: Callable[..., Any] = getattr(_module(replace(self, name="")), self.name)
        except (Exception, SystemExit) as error:
            raise self.failure(error) from None
        return function

    @contextlib.contextmanager
    def at_home(self) -> Iterator[None]:
        """A relative path in the code then means what it would in the config, wherever `seed` was started."""
        with _moving, contextlib.chdir(self.root):
            yield

    def failure(self, error: BaseException) -> SourceError:
        """Names the last line of the user's own file that the error passed through."""
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(self.root / self.file)]
        return SourceError(redact(f"{self.file}{''.join(lines[-1:])}: {type(error).__name__}: {error}"))


def have_run() -> bool:
    """Whether this process has run any of a project's code."""
    return any(name.startswith(_MODULE_PREFIX) for name in list(sys.modules))


@functools.cache
def _module(of: Function) -> ModuleType:
    root, path = of.root, of.root / of.file
    sys.path += [folder for folder in (str(root), str(path.parent)) if folder not in sys.path]
    spec = importlib.util.spec_from_file_location(_MODULE_PREFIX + of.digest, path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Not by the loader, whose bytecode cache misses an edit of the same size within a second.
    with of.at_home():
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module


def _function(value: object, info: ValidationInfo) -> Function:
    """The file is read and never run: `seed validate` and the UI execute none of a project's code."""
    file, _, name = str(value).rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise ValueError(f'"{value}" does not name a function, as "helpers.py:tidy_name" would')
    root: Path = (info.context or {}).get("root") or Path.cwd()
    path = (root / file).resolve()
    if not path.is_relative_to(root) or path.is_relative_to((root / "data").resolve()):
        raise ValueError(f"{file} must be inside the project, and not under data/, where files can be uploaded")
    try:
        code = path.read_bytes()
        tree = ast.parse(code)
        bound = symtable.symtable(importlib.util.decode_source(code), file, "exec").get_symbols()
    except OSError as error:
        raise ValueError(f"{file} cannot be read: {error.strerror}") from None
    except SyntaxError as error:
        raise ValueError(f"{file}:{error.lineno}: {error.msg}") from None
    takes_all = any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree))
    if not takes_all and not any(symbol.get_name() == name and symbol.is_local() for symbol in bound):
        defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
        raise ValueError(f'{file} has no function "{name}"{suggestion(name, defined, "functions")}')
    return Function(root, file, name, hashlib.sha256(code).hexdigest()[:16])


OwnFunction = Annotated[
    Function,
    PlainValidator(_function, json_schema_input_type=str),
    PlainSerializer(lambda function: f"{function} {function.digest}", return_type=str),
]
