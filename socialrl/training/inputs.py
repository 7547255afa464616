"""The user's files and code that a run depends on, and the copies of them in its results."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from socialrl import plugins
from socialrl.settings import Settings, flatten
from socialrl.storage import digest
from socialrl.teachers import TeacherSettings
from socialrl.training.settings import RunSettings, id_of


def references(tables: Iterable[Mapping[str, object]]) -> list[str]:
    """Each `module:Name` in these settings."""
    found = [
        value
        for table in tables
        for key, value in flatten(table).items()
        if key.rpartition(".")[2] in ("kind", "network") and isinstance(value, str) and ":" in value
    ]
    return list(dict.fromkeys(found))


def _code_behind(reference: str, base: Path) -> dict[str, str]:
    origin = plugins.origin(reference, base)
    files = {name: digest(file.read_bytes()) for name, file in origin.files.items()}
    return {reference: origin.fingerprint} | files


def code_of(parts: Iterable[Settings], base: Path) -> dict[str, str]:
    """A digest of each piece of the user's code behind these settings."""
    code: dict[str, str] = {}
    for part in parts:
        for reference in references([part.dump()]):
            code |= _code_behind(reference, base)
        code |= part.outside_code()
    return code


def tracked(run: RunSettings, declared: Mapping[str, TeacherSettings], base: Path) -> RunSettings:
    """Point the run at copies of the user's files, so that a results folder stands alone."""
    inputs, teachers = {}, {}
    for name, teacher in declared.items():
        copies = {}
        for key, file in teacher.files().items():
            copies[key] = copy_name(base / file)
            inputs[copies[key]] = base / file
        teachers[name] = teacher.model_copy(update=copies)
    outline = run.outline.model_copy(
        update={"teachers": {name: teacher.dump() for name, teacher in teachers.items()}}
    )
    tables = [outline.dump(), *outline.phases]
    for reference in [*references(tables), *outline.measures.values()]:
        files = plugins.origin(reference, base).files
        inputs |= {f"{plugins.INPUTS}/{name}": file for name, file in files.items()}

    used = {name: teachers[name] for name in run.teachers}
    parts: list[Settings] = [*used.values()]
    for phase in run.phases:
        parts += [phase.world, phase.test_world, phase.learner, phase.reliance]
    measure_ids = {
        name: id_of(reference, _code_behind(reference, base))
        for name, reference in outline.measures.items()
    }
    return replace(
        run,
        outline=outline,
        teachers=used,
        code=code_of(parts, base),
        inputs=inputs,
        measure_ids=measure_ids,
    )


def copy_name(file: Path, ending: str = ".safetensors") -> str:
    """Named after its content, so that a changed file is a changed setting."""
    return f"{plugins.INPUTS}/{digest(file.read_bytes())}{ending}"
