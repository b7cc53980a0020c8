"""The files that `kernelvet new` writes."""

import keyword
from pathlib import Path
from string import Template

from validation.catalogue import find_operator, operators
from validation.errors import UsageError, unknown

FILES = {
    "kernel": {"check_$name.py": "kernel.py.in"},
    "opencl": {"check_$name.py": "opencl.py.in", "$name.cl": "opencl.cl.in"},
    "operator": {"$name.py": "operator.py.in"},
}


def write_starter(kind: str, name: str, folder: Path) -> list[Path]:
    if kind not in FILES:
        raise UsageError(unknown("kind", kind, FILES))
    if not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name):
        raise UsageError(f"{name!r} cannot name a function: use letters, digits and underscores")
    if kind == "operator" and name in operators():
        raise UsageError(f"the operator {name} exists; to check a kernel of it: kernelvet new kernel {name}")
    fields = {"name": name}
    if kind == "kernel":
        operator = find_operator(name)
        fields["inputs"] = "*inputs" if callable(operator.inputs) else ", ".join(operator.input_names({}))
        fields["data_type"] = operator.data_types[0]
    sources = {folder / Template(target).substitute(fields): source for target, source in FILES[kind].items()}
    for path in sources:
        if path.exists() or path.is_symlink():
            raise UsageError(f"{path} exists, and is left as it is")
    folder.mkdir(parents=True, exist_ok=True)
    for path, source in sources.items():
        template = Template(Path(__file__).with_name(source).read_text(encoding="utf-8"))
        path.write_text(template.substitute(fields), encoding="utf-8")
    return list(sources)
