"""Learners that teach: conditions, yoked twins and generations."""

import numpy as np
import pytest
from support import TINY, contents, run, stamps, training

import socialrl
from socialrl.errors import BadInput
from socialrl.settings import merge
from socialrl.study.jobs import jobs_of
from socialrl.study.plan import plan
from socialrl.study.schedule import Schedule
from socialrl.training import run as runs
from socialrl.training.loop import RULE_DECIDES, GameRange, last_game, play
from socialrl.training.pace import Pace
from socialrl.training.placement import Purpose

pytestmark = pytest.mark.usefixtures("no_report")


def taught_by(name, share=1):
    return {"reliance": {"share": share, "teachers": [name]}}


STUDY = TINY | {
    "seeds": 2,
    "teachers": {
        "graduate": {"kind": "condition", "condition": "active"},
        "twin": {"kind": "yoked", "condition": "active"},
        "elder": {"kind": "parent"},
    },
    "transfer": {"large": {"world": {"size": 14}}},
    "conditions": {
        "passive": taught_by("twin"),
        "pupil": {"phases": [{"games": 130, **taught_by("graduate")}, {"games": 170}]},
        "chain": {"generations": 3, **taught_by("elder", 0.5)},
        "active": {},
    },
}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return socialrl.run(STUDY, tmp_path_factory.mktemp("graph"), workers=2, quiet=True)


def training_games(stored):
    """Every game of a run's training, played again from the start."""
    parts, key = training(stored.assembly), stored.assembly.key(Purpose.TRAINING)
    for number in range(stored.settings.games):
        one = GameRange(key=key, first=number, last=number + 1, player=RULE_DECIDES, learning=True)
        yield last_game(parts.log, play(parts, one).results[0])


def test_a_yoked_learner_gets_its_twins_games_turn_for_turn_and_other_weights(taught):
    passive, active = (taught.stored(name, 1) for name in ("passive", "active"))
    start = [stored.assembly.learner.policy.weights.copy() for stored in (passive, active)]
    assert not np.array_equal(*start)
    for games in zip(training_games(passive), training_games(active), strict=True):
        assert all(np.array_equal(*pair) for pair in zip(*games, strict=True))
    curves = taught.curves.set_index("condition")["training_score"]
    assert curves["passive"].tolist() == curves["active"].tolist()


def test_each_teacher_is_the_upstream_learner_of_the_same_seed(taught):
    table = taught.runs.set_index(["condition", "generation"]).sort_index()

    def column(condition, generation, name):
        return table.loc[(condition, generation), name].tolist()

    assert column("pupil", 1, "teacher_score:graduate") == column("active", 1, "score")
    assert column("chain", 1, "run") == column("active", 1, "run")
    for generation in (2, 3):
        elders = column("chain", generation - 1, "score")
        assert column("chain", generation, "teacher_score:elder") == elders
        assert column("chain", generation, "teacher_games") == [0.5, 0.5]
    assert table.loc["chain", "untrained_score"].nunique() > 4


def test_every_table_has_the_generation_and_tests_never_pool_generations(taught):
    for name in ("runs", "curves", "final", "transfer", "comparisons", "measures"):
        assert set(getattr(taught, name)["generation"]) == {1, 2, 3}
    tests = taught.comparisons.query("level == 'seed' and a == 'chain'")
    chain = taught.runs.query("condition == 'chain'").groupby("generation")["score"].mean()
    assert tests["mean_a"].tolist() == pytest.approx(chain.tolist()) and set(tests["n_a"]) == {2}
    page = (taught.folder / "report.html").read_text("utf-8")
    assert "figures/generations.pdf" in page and "figures/transfer.pdf" in page
    assert "In “chain”, each of 2 seeds (0 and 1) gave a chain of 3 generations" in page


def test_any_generation_and_transfer_test_can_be_played_again(taught, tmp_path):
    for generation, rows in taught.final.query("condition == 'chain' and seed == 0").groupby(
        "generation"
    ):
        turns = taught.turns("chain", 0, games=60, generation=generation)
        assert turns.groupby("game").size().tolist() == rows["score"].tolist()
    socialrl.watch(
        taught.folder, save=tmp_path / "a.png", expert=True, generation=2, transfer="large"
    )
    with pytest.raises(BadInput, match="Did you mean 'large'"):
        socialrl.watch(taught.folder, transfer="larg")


def test_the_whole_graph_resumes_exactly(taught, tmp_path, monkeypatch):
    save, stops = runs.Run.checkpoint, 0

    def save_and_stop(self):
        save(self)
        raise KeyboardInterrupt

    monkeypatch.setattr(runs, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(runs.Run, "checkpoint", save_and_stop)
    monkeypatch.setattr(Pace, "__init__", lambda self: setattr(self, "games", 70))
    while stops < 200:
        try:
            run(STUDY, tmp_path)
            break
        except KeyboardInterrupt:
            stops += 1
    assert stops > 40 and contents(tmp_path) == contents(taught.folder)


def test_pupils_and_generations_can_be_added_to_a_finished_study(taught, tmp_path):
    chain = STUDY["conditions"]["chain"] | {"generations": 2}
    run(STUDY | {"conditions": {"chain": chain, "active": {}}}, tmp_path)
    before = stamps(tmp_path)
    run(STUDY, tmp_path)
    assert contents(tmp_path) == contents(taught.folder)
    assert len(before.items() - stamps(tmp_path).items()) == 2  # The twins, to keep their games.


def test_a_founder_teaches_the_first_generation_only():
    teachers = {"elder": {"kind": "parent", "founder": "first"}, "first": {"kind": "scripted"}}
    arms = plan({"generations": 2, "teachers": teachers, "reliance": {"share": 1}}).arms
    assert [arm.settings.teachers["elder"].kind for arm in arms] == ["scripted", "parent"]
    assert [arm.settings.sources for arm in arms] == [["elder"], ["elder"]]


def test_each_seed_has_its_own_expert_unless_one_is_pinned():
    def experts(changes):
        nodes = plan("quick", {"seeds": [3, 4]} | changes).graph.nodes.values()
        return sorted(node.seed for node in nodes if node.settings.is_expert)

    assert (experts({}), experts({"teachers.expert.seed": 0})) == ([3, 4], [0])


def test_the_schedule_starts_the_longest_chain_first_and_no_pupil_before_its_teacher(tmp_path):
    jobs, ended = jobs_of(plan(STUDY), tmp_path), []
    schedule = Schedule(jobs)
    while job := schedule.take():
        assert set(job.needs) <= {done.path for done in ended}
        ended.append(job)
        schedule.end(job)
    assert len(ended) == len(jobs) and [job.place.generation for job in ended[:4]] == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"conditions": {"active": taught_by("twin")}}, "cycle: 'active' teaches 'active'"),
        (
            {
                "teachers": {"back": {"kind": "condition", "condition": "pupil"}},
                "conditions": {"active": taught_by("back")},
            },
            "cycle: '(pupil|active)' teaches '(pupil|active)' teaches",
        ),
        ({"teachers": {"twin": {"condition": "activ"}}}, "Did you mean 'active'"),
        ({"conditions": {"active": {"seeds": 1}}}, "'active' has no run with seed 1"),
        ({"conditions": {"passive": {"games": 301}}}, "the twin trains for 300 games"),
        ({"conditions": {"passive": {"world": {"size": 9}}}}, "world.size is 10 for the twin"),
        ({"conditions": {"pupil": {"world": {"sight": 2}}}}, "graduate: world: this changes"),
        ({"conditions": {"x": {"reliance": {"kind": "drop"}}}}, "twin: it plays only whole games"),
        ({"conditions": {"x": taught_by("elder")}}, "only where `generations` is set"),
        ({"generations": 1000, "seeds": 51}, "the limit is 50,000"),
        ({"conditions": {str(k): {} for k in range(197)}}, "201, and the limit is 200"),
    ],
)
def test_a_graph_that_cannot_work_is_refused_by_name(change, message):
    with pytest.raises(BadInput, match=message):
        plan(merge(STUDY, change))
