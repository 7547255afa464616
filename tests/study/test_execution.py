import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import TINY, cli, contents, python, study_file

import socialrl
from socialrl.study import slurm
from socialrl.study.jobs import Job

needs_proc = pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="reads Linux's /proc")
LONGER = TINY | {
    "seeds": 2,
    "games": 12_000,
    "test": {"every": 4000, "games": 20, "final_games": 60},
}

# Workers import this too, as the home of the study's world.
EAGER = """
import os
from socialrl.training import run
from socialrl.worlds.bushes import BushSettings
run.CHECKPOINT_SECONDS = 0.1
if "OMP_NUM_THREADS" in os.environ:
    open(os.environ["THREADS_SEEN"], "w").write(os.environ["OMP_NUM_THREADS"])
class Same(BushSettings):
    pass
"""


def living(group):
    """Processes of this group, other than zombies."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, leader = stat.read_text().rpartition(")")[2].split()[:3]
            found += [(int(stat.parent.name), (stat.parent / "cmdline").read_text())] * (
                int(leader) == group and state != "Z"
            )
        except OSError:
            continue
    return found


def until(happened):
    deadline = time.monotonic() + 120
    while not happened():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@needs_proc
def test_kills_at_random_moments_change_nothing_and_leave_no_worker(
    tmp_path, monkeypatch, no_report
):
    (tmp_path / "eager.py").write_text(EAGER)
    monkeypatch.setenv("THREADS_SEEN", str(tmp_path / "threads"))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    study = study_file(tmp_path, LONGER, {"world": {"kind": "eager:Same"}})
    out = tmp_path / "broken"
    chance = random.Random(0)
    socialrl.run(study, tmp_path / "whole", workers=2, quiet=True)
    assert (tmp_path / "threads").read_text() == "1"

    for victim in ("parent", "worker", "ctrl-c", "everyone"):
        began = time.time()
        command = [sys.executable, "-m", "socialrl", "run", study, "--out", out, "--workers", "2"]
        process = subprocess.Popen(
            command,
            start_new_session=True,
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background job ignores Ctrl-C, and its children would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        until(
            lambda began=began: (
                (
                    out.exists()
                    and any(path.stat().st_mtime > began for path in out.glob("runs/*/weights-*"))
                )
                or any(path.stat().st_mtime > began for path in out.glob("runs/*/progress"))
            )
        )
        time.sleep(chance.uniform(0, 0.1))
        if victim == "parent":
            process.kill()
        elif victim == "worker":
            os.kill(
                next(pid for pid, line in living(process.pid) if "LokyProcess" in line),
                signal.SIGKILL,
            )
        else:
            os.killpg(process.pid, signal.SIGINT if victim == "ctrl-c" else signal.SIGKILL)
        said = process.communicate()[1]
        until(lambda process=process: not living(process.pid))
        if victim in ("worker", "ctrl-c"):
            assert process.returncode == 1 and "same command" in said and "Traceback" not in said

    assert "Partial" in cli("status", out).stdout
    socialrl.run(study, out, workers=2, quiet=True)
    assert contents(out) == contents(tmp_path / "whole")


def test_a_script_needs_no_main_guard(tiny, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import socialrl\nprint(len(socialrl.run({TINY!r}, workers=2, quiet=True).final))"
    )
    assert (
        python(f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')", cwd=tmp_path)
        == "360"
    )
    assert contents(tmp_path / "results" / "study") == contents(tiny.folder)


def test_submitit_gives_the_same_results(tiny, tmp_path):
    socialrl.run(
        TINY | {"slurm": {"cluster": "local", "games_per_task": 900}},
        tmp_path,
        on="slurm",
        quiet=True,
    )
    assert contents(tmp_path) == contents(tiny.folder)
    assert len(list((tmp_path / "slurm").glob("*.out"))) == 1 + 2 + 1
    assert not list(tmp_path.rglob("*.pkl"))


@pytest.mark.parametrize(
    ("runs", "games", "sizes"), [(5, 400, {3, 2}), (5, 5000, {1}), (5000, 5000, {6, 2})]
)
def test_short_runs_are_packed_and_arrays_stay_within_slurms_limit(runs, games, sizes):
    tasks = slurm.pack([Job(None, k, {"games": games}, 0, None, []) for k in range(runs)], 1000)
    assert (
        {len(task) for task in tasks} == sizes
        and sum(map(len, tasks)) == runs
        and len(tasks) <= 1000
    )
