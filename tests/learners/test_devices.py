"""The torch engine off the CPU. Tests that need a GPU are skipped where there is none."""

import pytest
import torch
from support import assemble, close, contents, run, train, training

import socialrl
from socialrl.errors import BadInput
from socialrl.study.jobs import jobs_of, perform
from socialrl.study.plan import plan
from socialrl.training import run as training_run

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
ABSENT = "cuda:99"
STUDY = {
    "seeds": 1,
    "games": 12,
    "test": {"every": 6, "games": 3, "final_games": 5},
    "learner": {"engine": "torch", "target_every": 3},
}
NOISY = """
from torch import nn


class Noisy(nn.Module):
    def __init__(self, inputs, hidden, actions):
        super().__init__()
        self.gru = nn.GRU(inputs, hidden, num_layers=2, dropout=0.5)
        self.head = nn.Sequential(nn.Dropout(), nn.Linear(hidden, actions))

    def forward(self, inputs, memory):
        hidden, memory = self.gru(inputs, memory)
        return self.head(hidden), memory
"""


def test_training_is_refused_where_the_device_is_missing(tmp_path):
    with pytest.raises(BadInput, match=f"cannot use '{ABSENT}' here"):
        run(STUDY, tmp_path / "results", {"learner.device": ABSENT})
    assert not (tmp_path / "results").exists()


def test_a_cluster_s_node_without_the_device_fails_its_run(tmp_path):
    (job,) = jobs_of(plan(STUDY, {"learner.device": ABSENT}), tmp_path)
    perform(job)
    assert not job.is_done
    assert any(f"cannot use '{ABSENT}'" in file.read_text() for file in job.path.iterdir())


def test_a_finished_run_plays_where_its_device_is_missing(tmp_path, no_report):
    expected = run(STUDY, tmp_path).turns(games=3)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"cpu"', f'"{ABSENT}"'))
    moved = socialrl.load(tmp_path)
    assert moved.stored().settings.learner.device == ABSENT
    assert moved.turns(games=3).equals(expected)


@needs_gpu
@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn", "none"])
@pytest.mark.parametrize("hidden", [32, 400])
def test_a_gpu_agrees_with_the_compiled_engine(cell, hidden):
    learner = {"cell": cell, "hidden": hidden, "target_every": 2}
    ours, theirs = (
        training(assemble({"learner": learner | own}))
        for own in ({}, {"engine": "torch", "device": "cuda"})
    )
    assert next(theirs.learner.policy.module.parameters()).is_cuda
    turns = [train(parts, 6).results["turns"].tolist() for parts in (ours, theirs)]
    assert turns[0] == turns[1]
    close(ours.log.q, theirs.log.q, 5e-6)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_network_with_dropout_resumes_exactly(device, tmp_path, monkeypatch, no_report):
    (tmp_path / "noisy.py").write_text(NOISY)
    monkeypatch.chdir(tmp_path)
    changes = {"learner.device": device, "learner.network": "noisy:Noisy"}
    run(STUDY, "whole", changes)
    save = training_run.Run.checkpoint

    def save_and_stop(self):
        save(self)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training_run, "CHECKPOINT_SECONDS", -1)
        patch.setattr(training_run.Run, "checkpoint", save_and_stop)
        run(STUDY, "broken", changes)
    assert list(tmp_path.glob("broken/runs/*/checkpoint.safetensors"))
    run(STUDY, "broken", changes)
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")
