"""Reading a results folder of format 1 as if today's code had written it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from socialrl.errors import Damaged
from socialrl.settings import Table, flatten, merge
from socialrl.storage import load_arrays

FIRST_RELEASE = "0.1.0"  # Stands for the code behind results that do not say what made them.
CARRIED = {"memory": "carried"}
GYMNASIUM = {"states": "binned", "find_limit": False, "text": "characters", "checked": False}


def _added_to_learner(learner: Table, kind: str, world: Table) -> Table:
    if "window" in learner or kind == "lstm-dqn":
        return CARRIED
    if kind != "q-learning" or learner.get("tilings", 1) > 1:
        return {}
    is_usual_table = not learner.get("edges") and learner.get("rows", 2**18) == 2**18
    return {} if is_usual_table and world["kind"] in ("bushes", "cartpole") else {"hashed": True}


def added_settings(table: Table, experts_learners: Mapping[str, str]) -> Table:
    """For each setting that is new since format 1, the value that gives a run as it was then."""
    added: Table = {"teachers": {}}
    added["learner"] = _added_to_learner(table["learner"], table["learner"]["kind"], table["world"])
    if table["world"]["kind"] == "gymnasium":
        added["world"] = GYMNASIUM
    test = {key: table["test"][key] for key in ("world", "explore")}
    for name, teacher in table["teachers"].items():
        if teacher["kind"] == "pretrained":
            learner = _added_to_learner(teacher["learner"], experts_learners[name], table["world"])
            added["teachers"][name] = {"seed": 0, "learner": learner, "test": test}
        elif teacher["kind"] == "prior" and "demonstrator" in teacher:
            added["teachers"][name] = {"explore": test["explore"]}
    return {key: value for key, value in added.items() if value}


def _experts_learner(teacher: Table, expert: Path) -> str:
    """Its kind. A user's world may have supplied that, and reading must not run their code."""
    if "kind" not in teacher["learner"]:
        with suppress(Damaged):
            weights, _ = load_arrays(expert / f"weights-{teacher['games']}.safetensors")
            return "q-learning" if "table" in weights else "lstm-dqn"
    return teacher["learner"].get("kind", "lstm-dqn")


def _arm(arm: Table, folder: Path) -> Table:
    settings = {key: value for key, value in arm["essence"].items() if key != "code"}
    teachers, upstream, learners = settings["teachers"], {}, {}
    for name, expert in arm["experts"].items():
        upstream[name] = {"path": f"teachers/{expert}", "games": teachers[name]["games"]}
        learners[name] = _experts_learner(teachers[name], folder / "teachers" / expert)
    return {
        "condition": arm["condition"],
        "cell": arm["cell"],
        "settings": merge(settings, merge(added_settings(settings, learners), settings)),
        "code": arm["essence"]["code"],
        "score_name": arm["score"],
        "outcomes": arm["outcomes"],
        "runs": [
            {"seed": seed, "id": id, "upstream": upstream} for seed, id in arm["runs"].items()
        ],
    }


def manifest_from_format_1(manifest: Table, folder: Path) -> Table:
    return manifest | {"format": 2, "arms": [_arm(arm, folder) for arm in manifest["arms"]]}


def _format_1_manifest(folder: Path) -> Table | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((folder / "manifest.json").read_bytes())
        if manifest["format"] == 1 and manifest["arms"]:
            return manifest
    return None


def is_format_1_study(path: Path) -> bool:
    return path.name == "study.toml" and _format_1_manifest(path.parent) is not None


def copied_files(folder: Path, study: Table) -> dict[str, str]:
    """The copy of each file that a sweep or variant of the folder's study.toml names as typed."""
    copies = {}
    for arm in (_format_1_manifest(folder) or {"arms": []})["arms"]:
        variant = study.get("variants", {}).get(arm["cell"].get("variant"), {})
        stored = flatten(arm["essence"])
        for key, typed in (flatten(variant) | arm["cell"]).items():
            if key.endswith(".file") and key in stored:
                copies[typed] = stored[key]
    return copies
