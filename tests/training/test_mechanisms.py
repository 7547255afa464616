"""Ways of learning from a teacher, in whole runs, and the diagnostics of what was learned."""

import numpy as np
import pytest
from support import TINY, assemble, contents, first_phase, run, train, training

from socialrl.compiled import Dice
from socialrl.errors import BadInput
from socialrl.learners import GameLog
from socialrl.study.plan import plan
from socialrl.training import run as runs
from socialrl.training.loop import GameResult, diagnose
from socialrl.training.pace import Pace

pytestmark = pytest.mark.usefixtures("no_report")
SCRIPTED = {"teachers": {"t": {"kind": "scripted"}}}


def test_the_diagnostics_are_those_of_the_final_tests_turns(tiny):
    row, turns = tiny.runs.iloc[-1], tiny.turns("half", 2, games=60)
    assert row["agreement"] == pytest.approx((turns["action"] == turns["teacher_action"]).mean())
    discounted = turns["reward"] * 0.9 ** turns["turn"]
    followed = discounted[::-1].groupby(turns["game"]).cumsum()[::-1] / 0.9 ** turns["turn"]
    assert row["overestimation"] == pytest.approx(
        (turns.filter(like="q ").max(axis=1) - followed).mean()
    )
    alone = tiny.curves["condition"] == "alone"
    assert (
        tiny.curves["agreement"].isna().equals(alone)
        and tiny.curves["overestimation"].notna().all()
    )
    assert tiny.turns("alone", games=1)["teacher_action"].isna().all()


def test_a_time_limit_does_not_pass_for_overestimation():
    log, result = GameLog.new(assemble({}).spaces, 0), GameResult(turns=3)
    log.q[:3, 0], log.turns["reward"] = (11, 10, 10), 1
    diagnose(log, 0.9, result)
    assert (result.excess, result.valued) == (pytest.approx(1), 2)


def test_pretraining_by_imitation_alone_makes_a_learner_like_its_teacher(tmp_path):
    watching = {"games": 1500, "reliance": {"share": 1}}
    cloning = {"td_weight": 0, "imitation": {"kind": "margin"}}
    conditions = {
        "plain": {"phases": [watching]},
        "imitating": {"phases": [watching | {"learner": cloning}]},
    }
    study = SCRIPTED | {"seeds": 1, "learner": {"learning_rate": 0.01}, "conditions": conditions}
    plain, imitating = run(study, tmp_path, {"test.final_games": 300}).runs.itertuples()
    assert imitating.agreement > plain.agreement + 0.2 and imitating.score > plain.score + 10


def test_a_run_with_every_mechanism_resumes_exactly(tmp_path, monkeypatch):
    weight = {"start": 2, "end": 1}
    learner = {
        "imitation": {"kind": "distillation", "weight": weight, "by_lead": True},
        "n_step": 4,
        "priority": {"exponent": 0.4},
        "demonstrations": {"games": 20, "share": 0.1},
        "sees_teachers_rewards": False,
        "choice": "softmax",
    }
    conditions = {"half": {"reliance": {"share": 0.5}}}
    study = TINY | {"seeds": 1, "learner": learner, "conditions": conditions}
    whole, save = run(study, tmp_path / "whole"), runs.Run.checkpoint

    def save_and_stop(self):
        save(self)
        if not self.settings.is_expert and next(saves) in (1, 3):
            raise KeyboardInterrupt

    saves = iter(range(1000))
    monkeypatch.setattr(runs, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(runs.Run, "checkpoint", save_and_stop)
    monkeypatch.setattr(Pace, "__init__", lambda self: setattr(self, "games", 70))
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run(study, tmp_path / "broken")
    assert contents(run(study, tmp_path / "broken").folder) == contents(whole.folder)


def test_jump_start_hands_over_ever_earlier():
    rule = {"kind": "jump-start", "start": 10, "games": 10}
    world = {"wolves": 0, "start_energy": 100}
    parts = training(assemble(SCRIPTED | {"world": world, "reliance": rule}))
    assert train(parts, 12).taught[:, 0].tolist() == [*range(10, 0, -1), 0, 0]
    train(parts, 1, first=6)
    assert parts.log.turns["watched"][:6].tolist() == [True] * 4 + [False] * 2


def test_decision_biasing_copies_at_its_chance_and_the_learner_is_the_one_who_acts():
    assembly = assemble(SCRIPTED | {"reliance": {"kind": "biasing", "chance": 0.3}})
    parts, dice = assembly.training_parts(first_phase(assembly)), Dice.new()
    parts.log.now.exploring = True
    sources = [parts.rule.choose(None, parts.teachers, parts.log, dice) for _ in range(3000)]
    assert np.mean(np.equal(sources, 1)) == pytest.approx(0.3, abs=0.03)
    assert parts.log.now.learner_acts


def test_with_nobody_to_imitate_every_mechanism_is_the_same_run():
    sweep = {"learner.imitation.kind": ["none", "margin", "value-shaping", "distillation"]}
    nodes = plan({"seeds": 1, "sweep": sweep}).graph.nodes.values()
    assert [node.settings.sources for node in nodes if not node.settings.is_expert] == [
        [],
        ["expert"],
    ]


@pytest.mark.parametrize(
    ("learner", "rule", "message"),
    [
        ({"imitation": {"kind": "distillation"}}, {}, "needs a teacher's Q-values"),
        ({"imitation": {"kind": "margn"}}, {}, "Did you mean 'margin'"),
        ({"imitation": {"kind": "margin", "weight": -1}}, {}, "learner.imitation.weight"),
        ({"imitation": {"kind": "margin", "by_lead": True}}, {"kind": "drop"}, "plays alone"),
        ({"td_weight": 0}, {}, "it would learn nothing"),
        ({"demonstrations": {"games": 5}}, {"kind": "drop"}, "'drop' gives none"),
        ({"kind": "q-learning", "priority": {"exponent": 1}}, {}, "learner.priority: unknown"),
        ({"kind": "q-learning", "demonstrations": {"games": 1}}, {}, "demonstrations: unknown"),
    ],
)
def test_what_cannot_work_is_refused(learner, rule, message):
    with pytest.raises(BadInput, match=message):
        plan(SCRIPTED | {"learner": learner, "reliance": rule})
