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
from socialrl.study.jobs import jobs_of
from socialrl.study.outline import Slurm
from socialrl.study.plan import plan

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's /proc")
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


@pytest.mark.skipif(sys.platform == "win32", reason="submitit needs POSIX signals")
def test_submitit_gives_the_same_results(tiny, tmp_path):
    socialrl.run(
        TINY | {"slurm": {"cluster": "local", "games_per_task": 900}},
        tmp_path,
        on="slurm",
        quiet=True,
    )
    assert contents(tmp_path) == contents(tiny.folder)
    assert (
        len(list((tmp_path / "slurm").glob("*.out"))) == 3 + 1 + 1 + 1
    )  # Experts, alone, taught, report.
    assert not list(tmp_path.rglob("*.pkl"))


def packed(study, changes, tmp_path):
    study = plan(study, changes)
    jobs = [job for job in jobs_of(study, tmp_path) if job.aim is None]
    tasks = slurm.pack(jobs, study.source.slurm.games_per_task)
    assert [job for task in tasks for job in task] == jobs
    return tasks


def test_tasks_are_packed_by_work_and_arrays_stay_within_slurms_limit(tmp_path):
    cartpole = packed("cartpole", {"seeds": 50}, tmp_path)
    assert len(cartpole) > 50 and max(map(len, cartpole)) < 25
    assert len(packed("tradeoff", {}, tmp_path)) == 25
    assert len(packed(TINY, {}, tmp_path)) == 1
    assert 300 < len(packed({"seeds": 5000}, {}, tmp_path)) <= 1000


def test_tasks_ask_to_be_requeued_and_take_flags_without_a_value(tmp_path, monkeypatch):
    monkeypatch.setattr("submitit.slurm.slurm.SlurmExecutor.affinity", lambda *_: 2)
    settings = Slurm(options={"exclusive": True, "hold": False, "nice": 1})
    executor = slurm._executor(tmp_path, settings, ["7", "8"])._executor
    script = executor._make_submission_file_text("true", "uid").splitlines()
    flags = {line.removeprefix("#SBATCH --") for line in script}
    assert {"requeue", "exclusive", "nice=1", "dependency=afterany:7:8"} <= flags
    assert not any("hold" in flag for flag in flags if "=" not in flag or "False" in flag)


def test_a_task_that_saves_nothing_between_time_limits_gives_up(tmp_path):
    task, jobs = slurm.Task(), jobs_of(plan(TINY), tmp_path)
    assert [task.checkpoint(jobs) is None for _ in range(5)] == [False] * 4 + [True]
    jobs[0].path.mkdir(parents=True)
    (jobs[0].path / "checkpoint.safetensors").touch()
    assert task.checkpoint(jobs) is not None
