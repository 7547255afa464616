"""A study as a file with nothing left to defaults: shared settings, then the differences."""

from socialrl.settings import Table, flatten
from socialrl.study.file import lay_over
from socialrl.study.outline import Condition
from socialrl.study.plan import Study


def resolved(study: Study) -> Table:
    source = study.source
    # What differs between cells stays as written: a variant may leave it alone.
    written = source.model_dump(include=set(Condition.model_fields), exclude_unset=True)
    conditions = {
        name: lay_over(written, source.conditions.get(name, {}), _common(cells))
        for name, cells in study.tables.items()
    }
    shared = _common(list(conditions.values()))
    table = {"description": source.description} | shared
    table["conditions"] = {name: _without(own, shared) for name, own in conditions.items()}
    table["statistics"] = source.statistics.dump()
    table["slurm"] = source.slurm.dump()
    crossed: Table = {"sweep": flatten(source.sweep), "variants": source.variants}
    if any(crossed.values()):
        crossed["files"] = study.copies
    more = crossed | {"labels": flatten(source.labels), "claims": source.claims}
    return table | {key: value for key, value in more.items() if value}


def _common(tables: list[Table]) -> Table:
    shared = {}
    for key, value in tables[0].items():
        values = [table[key] for table in tables if key in table]
        if len(values) == len(tables) and all(other == value for other in values):
            shared[key] = value
        elif len(values) == len(tables) and all(isinstance(other, dict) for other in values):
            shared |= {key: inner} if (inner := _common(values)) else {}
    return shared


def _without(table: Table, shared: Table) -> Table:
    return {
        key: _without(value, shared[key]) if key in shared else value
        for key, value in table.items()
        if key not in shared or shared[key] != value
    }
