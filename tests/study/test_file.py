import tomllib

import pytest
import tomli_w
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from support import TINY, cli, study_file

from socialrl.errors import BadInput
from socialrl.study import file
from socialrl.study.plan import plan
from socialrl.study.resolved import resolved

CLEAN = (
    'games = 200_000\n\n[conditions."25% expert"]\nreliance = { kind = "share", share = 0.25 }\n'
)


def ids(study):
    return [run.id for arm in study.arms for run in study.graph.runs[arm].values()]


def planned(tmp_path, text):
    (path := tmp_path / "mine.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return plan(path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("200_000", "2e5"),
        CLEAN.rstrip(),
    ],
)
def test_a_file_as_people_save_it_is_the_same_study(tmp_path, text):
    assert ids(planned(tmp_path, text)) == ids(planned(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gmes = 5", "gmes: unknown setting. Did you mean 'games'"),
        ("[learner]\nhiden = 5", "learner.hiden: unknown setting. Did you mean 'hidden'"),
        ("[world.rewards]\neats = 5", "world.rewards.eats: unknown setting. Did you mean 'eat'"),
        ("[conditions.a]\nrelience = {}", "Did you mean 'reliance'.*condition 'a'"),
        ('world.kind = "bush"', "world.kind: unknown kind 'bush'. Did you mean 'bushes'"),
        ('world = "bushes"', "world: found 'bushes', but this should be a table"),
        ("test.world.start_energi = 5", "test.world.start_energi"),
        ("test.world.sight = 2", "test.world: .* changes what the learner sees"),
        ("reliance.share = 1\nteachers.e.learner.hiden = 2", "teachers.e.learner.hiden"),
        ("reliance.share = 25", r"reliance.share: found 25, .*for 25%, write 0.25"),
        ("reliance.share = 25%", "0.25 for 25%"),
        ("reliance.share = 0,25", "without commas"),
        ("world.kind = “bushes”", "straight quotes"),
        (
            'teachers.expert = {}\nsweep."teachers.Expert.noise" = [0, 1]',
            "teachers.Expert: no such teacher. Did you mean 'expert'",
        ),
        ("games = 2.5", "games: found 2.5"),
        ("games = true", "games: found True"),
        ("learner.learning_rate = nan", "learner.learning_rate: found nan"),
        ("seeds = [1, 1]", "a seed twice"),
        ("seeds = 0", "seeds: found 0"),
        ("world = { size = 2, bushes = 4 }", "no room"),
        ("world.size = 100_000", "world.size: found 100000"),
        ("learner.hidden = 1_000_000", "learner.hidden: found 1000000"),
        ("learner.replay_games = 9_000_000", "learner.replay_games: .* the limit is 8 GB"),
        ("games = 1e9\ntest.every = 1", "test.every"),
        (
            "[sweep]\n" + "".join(f'"world.{key}" = {list(range(1, 100))}\n' for key in "abcde"),
            "the limit is 50,000",
        ),
        ('sweep."world.sise" = [5]', "world.sise: unknown setting"),
        ('sweep."world.size" = 5', "should be a list"),
        ('[conditions."=1+1"]', "formula"),
        ('learner.device = "cuda"', 'needs engine = "torch"'),
        ('learner = { engine = "torch", device = "abacus" }', "learner.device"),
        ('reliance = { share = 1, teachers = ["exprt"] }', "Did you mean 'expert'"),
        ('teachers = {}\nreliance.kind = "drop"', "needs at least one teacher"),
        (
            'world.kind = "cartpole"\nteachers.t.kind = "scripted"\nreliance.share = 1',
            "only in 'bushes'",
        ),
        ('teachers.t.kind = "person"\nreliance.share = 1', "only be the demonstrator"),
        ('teachers.t = { kind = "prior", file = "gone" }', "teachers.t.file: there is no file"),
        (
            'teachers.t = { kind = "prior", file = "mine.toml" }\nreliance.share = 1',
            "not written by socialrl",
        ),
        (
            'world.kind = "cartpole"\nreliance = { kind = "requests", demonstrator = "expert" }',
            "neighbourhoods",
        ),
        ('world = { kind = "gymnasium", id = "Pendulum-v1" }', "only discrete"),
        ('world.kind = "nowhere:World"', "cannot import 'nowhere'"),
        ("# caf\xe9".encode("cp1252"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(tmp_path, text, message):
    with pytest.raises(BadInput, match=f"mine.toml: .*{message}"):
        planned(tmp_path, text)


def test_the_command_says_one_line_and_touches_nothing(tmp_path):
    done = cli("run", study_file(tmp_path, TINY), "--set", "learner.hiden=3", cwd=tmp_path)
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["mine.toml"]


def test_set_takes_dotted_keys_and_toml_values():
    texts = [
        'conditions."25% expert".reliance.share=0.3',
        "conditions.50% expert.seeds=[4, 5]",
        "learner.loss=huber",
    ]
    arms = {arm.condition: arm for arm in plan("quick", file.assignments(texts)).arms}
    assert (arms["25% expert"].settings.phases[0].reliance.share, arms["50% expert"].seeds) == (
        0.3,
        [4, 5],
    )
    assert {arm.settings.learner.loss for arm in arms.values()} == {"huber"}
    with pytest.raises(BadInput, match="is swept"):
        plan({"sweep": {"world.size": [5]}}, {"world.size": 6})


@pytest.mark.parametrize("key", ["teachers.exprt.noise", "conditions.25 expert.reliance.share"])
def test_a_misspelt_name_in_a_change_adds_nothing(key):
    with pytest.raises(BadInput, match=r"no such .*Did you mean '(25% )?expert'"):
        plan("quick", {key: 0.3})
    assert len(plan("quick", {"conditions.30% expert.reliance.share": 0.3}).arms) == 6


def test_a_whole_number_is_the_same_however_it_is_written():
    assert ids(plan({"world": {"rewards": {"eat": 1}}, "reliance": {"share": 0.0}})) == ids(
        plan({})
    )
    assert ids(plan({"world": {"rewards": {"eat": 1.0}}})) == ids(plan({}))


def survives_resolving(study):
    again = plan(tomllib.loads(tomli_w.dumps(resolved(study))))
    return ids(again) == ids(study) and [arm.cell for arm in again.arms] == [
        arm.cell for arm in study.arms
    ]


@pytest.mark.parametrize("name", file.bundled())
def test_each_bundled_study_plans_and_survives_resolving(name):
    assert survives_resolving(plan(name))


overrides = st.sampled_from(
    [
        {},
        {"games": 7},
        {"games": 8, "world": {"turns": 5}, "learner": {"discount": 0.5}},
        {"seeds": [3]},
        {"phases": [{"name": "p", "games": 2}, {"games": 3, "reliance": {"share": 1}}]},
        {"phases": {"p": {"games": 4, "world": {"turns": 7}}}},
        {"transfer": {"t": {"world": {"turns": 3}}}},
        {"generations": 2, "teachers": {"e": {"kind": "parent"}}, "reliance": {"share": 1}},
        {"world": {"kind": "cartpole"}},
        {"world": {"kind": "platformer"}},
        {"learner": {"kind": "q-learning"}},
        {"reliance": {"kind": "drop"}},
        {"reliance": {"share": 0.5}},
        {"learner": {"explore": {"games": 5}}},
        {"teachers": {"a": {"kind": "random"}}, "reliance": {"share": 1}},
    ]
)


@given(
    st.lists(overrides, min_size=1, max_size=3),
    st.sampled_from(
        [
            {},
            {"games": [5, 6]},
            {"world.turns": [9, 10]},
            {"learner.kind": ["lstm-dqn", "q-learning"]},
        ]
    ),
    overrides,
    st.lists(overrides, max_size=2),
)
@settings(max_examples=400)
def test_the_resolved_file_asks_for_the_same_runs(conditions, sweep, top, variants):
    named = {
        "conditions": dict(zip("abc", conditions, strict=False)),
        "variants": dict(zip("xy", variants, strict=False)),
    }
    try:
        study = plan(top | named | {"sweep": sweep})
    except BadInput:
        reject()
    assert survives_resolving(study)
