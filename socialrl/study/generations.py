"""The first generation of a chain, which has no parent to learn from."""

from copy import deepcopy
from pathlib import Path

from socialrl.settings import Table
from socialrl.teachers import ParentSettings
from socialrl.training.parsing import parse
from socialrl.training.settings import RunSettings


def parents(settings: RunSettings) -> dict[str, ParentSettings]:
    teachers = settings.teachers.items()
    return {name: teacher for name, teacher in teachers if isinstance(teacher, ParentSettings)}


def first_generation(table: Table, later: RunSettings, base: Path) -> RunSettings:
    """A founder stands in for each parent. With nobody left to teach it, a learner is alone."""
    if not parents(later):
        return later
    first = deepcopy(later.table)
    # As they were written, since their files are not in a results folder yet.
    teachers = {name: table["teachers"][name] for name in later.teachers}
    absent = set()
    for name, parent in parents(later).items():
        if parent.founder is None:
            absent.add(name)
        else:
            teachers[name] = teachers[parent.founder]
    absent |= {name for name, teacher in later.teachers.items() if absent & set(teacher.needs())}
    first["teachers"] = {name: teachers[name] for name in teachers if name not in absent}
    for phase in first["phases"] or [first]:
        if phase["learner"].get("imitation", {}).get("teacher") in absent:
            phase["learner"] |= {"imitation": {"kind": "none"}, "td_weight": 1}
        rule = phase["reliance"]
        left = [name for name in rule["teachers"] if name not in absent]
        if left and rule.get("demonstrator") not in absent:
            rule["teachers"] = left
        else:
            phase["reliance"] = {"kind": "share", "share": 0, "teachers": []}
    return parse(first, base)
