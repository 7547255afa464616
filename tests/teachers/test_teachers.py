import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CARTPOLE, TINY, assemble, first_phase, score_of, train, training

import socialrl
from socialrl.compiled import Dice
from socialrl.errors import BadInput
from socialrl.teachers import Demonstrations, minari_exchange
from socialrl.teachers.base import panel_of
from socialrl.teachers.demonstrations import Examples
from socialrl.teachers.gaussian import GaussianPrior
from socialrl.teachers.priors import Classifier

DICE = Dice.new()


def gaussian(points, actions, count):
    points = np.array(points, np.float32)
    return GaussianPrior.fit(
        Examples(points, np.array(actions)), count, np.ones(points.shape[1], np.float32)
    )


def test_the_gaussian_prior_by_hand():
    prior = gaussian([[0], [2], [1.5]], [0, 0, 2], 3)
    # At 1: action 0 has (e^-1 + e^-1) / 2 = 0.3679, action 2 has e^-0.25 = 0.7788.
    assert prior.advise(np.array([1], np.float32), DICE) == pytest.approx((2, 0.6792), abs=1e-4)
    # Far away every kernel underflows, but their ratio does not; action 1 was never shown.
    assert prior.advise(np.array([500], np.float32), DICE) == pytest.approx((0, 1))


@given(st.integers(1, 200), st.integers(1, 6), st.integers(1, 4))
def test_the_gaussian_prior_matches_its_formula(count, features, actions):
    random = np.random.default_rng(count)
    points = random.integers(-2, 3, (count, features)) / 2
    labels = random.integers(actions, size=count)
    prior = gaussian(points, labels, actions)
    queries = random.normal(size=(5, features)).astype(np.float32)
    for query in (*queries, *queries):
        kernel = np.exp(-((points - query) ** 2).sum(1))
        means = np.array([kernel[labels == a].mean() if a in labels else 0 for a in range(actions)])
        action, sureness = prior.advise(query, DICE)
        assert (means[action] / means.sum(), sureness) == pytest.approx(
            [means.max() / means.sum()] * 2, abs=1e-4
        )


@pytest.mark.parametrize("model", ["network", "gaussian", "tree"])
def test_a_prior_learns_a_rule_and_knows_how_sure_to_be(model):
    random = np.random.default_rng(0)
    seen = (random.integers(0, 2, (4000, 4)) * [1, 2, 0.1, 0] + [1, 0, 0, 0]).astype(np.float32)
    rule = (seen[:, 0] > 1) ^ (seen[:, 2] > 0)
    actions = (rule ^ (random.random(4000) < 0.2)).astype(np.int64)
    prior = Classifier(model=model, updates=300).fit(
        Examples(seen, actions), (assembly := assemble(CARTPOLE)).stage(first_phase(assembly))
    )
    advice = np.array([prior.advise(row, DICE) for row in seen[:100]])
    assert (advice[:, 0] == rule[:100]).all()
    assert advice[:, 1] == pytest.approx(0.8, abs=0.07)


def test_the_scripted_forager_is_good_and_without_eating_is_a_floor():
    def score(**settings):
        assembly = assemble(
            {"teachers": {"t": {"kind": "scripted"} | settings}, "reliance": {"share": 1}}
        )
        return score_of(assembly, 1000, source=1)

    assert score() > 40 > score(noise=0.5)
    assert 14 < score(eats=False) <= 15


def test_noise_replaces_advice_at_its_rate():
    assembly = assemble(
        {"teachers": {"t": {"kind": "scripted", "noise": 0.3}}, "reliance": {"share": 1}}
    )
    panel = panel_of(assembly.members(first_phase(assembly)), assembly.spaces)
    seen = np.array([0.9, 0, 0, 1, 10, 1, 0, 5, 5, 5, 5], np.float32)
    assert np.mean([panel.ask(1, seen, DICE)[0] == 4 for _ in range(3000)]) == pytest.approx(
        0.7 + 0.3 / 5, abs=0.03
    )


@pytest.fixture
def demos(tiny, tmp_path):
    socialrl.record(tiny.folder, tmp_path / "demos", "half", games=4, teacher="expert")
    return tmp_path / "demos"


def same_games(a, b):
    return all(
        np.array_equal(x, y)
        for games in zip(a.games, b.games, strict=True)
        for x, y in zip(*games, strict=True)
    )


def recorded(path, **world):
    return {
        "world": world,
        "teachers": {"me": {"kind": "recorded", "file": str(path)}},
        "reliance": {"share": 1},
    }


def test_recorded_games_are_replayed_and_scored_by_the_studys_rewards(demos, tmp_path, no_report):
    study = (
        TINY
        | {"seeds": 1, "conditions": {}}
        | recorded(demos, rewards=dict.fromkeys(["eat", "survive", "eaten", "starve"], 0))
    )
    results = socialrl.run(study, tmp_path / "out", quiet=True)
    games = {game.seed: len(game.actions) for game in Demonstrations.load(demos).games}
    demos.unlink()  # The results folder has its own copy.
    played = train(training(results.stored().assembly), 40).results
    assert dict(zip(played["seed"], played["turns"], strict=True)) == games
    assert not played["reward"].any()


@pytest.mark.parametrize(
    ("world", "reason"),
    [
        ({"sight": 3}, "sight = 4"),
        ({"kind": "cartpole"}, "kind = 'bushes'"),
        ({"size": 7}, "size was 10 and is 7"),
    ],
)
def test_demonstrations_that_do_not_fit_are_refused_with_the_reason(demos, world, reason):
    with pytest.raises(BadInput, match=reason):
        assemble(recorded(demos, **world))


def test_a_recording_cannot_advise_turn_by_turn(demos):
    with pytest.raises(BadInput, match="kind = 'prior'"):
        assemble(recorded(demos) | {"reliance": {"kind": "drop"}})


def test_recording_never_overwrites(tiny, demos):
    with pytest.raises(BadInput, match="exists already"):
        socialrl.record(tiny.folder, demos, "half")


def test_minari_gives_back_what_it_was_given(demos, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    original = Demonstrations.load(demos)
    minari_exchange.export_dataset(original, "bushes/test-v0")
    returned = minari_exchange.import_dataset("bushes/test-v0")
    assert returned.world == original.world and same_games(original, returned)
    with pytest.raises(BadInput, match="exists"):
        minari_exchange.export_dataset(original, "bushes/test-v0")


def test_a_network_prior_is_fitted_once_and_again_if_its_file_is_damaged(tmp_path, monkeypatch):
    prior = {"kind": "prior", "demonstrator": "agent", "updates": 5}
    table = {"teachers": {"prior": prior, "agent": {"kind": "random"}}, "reliance": {"share": 1}}

    def weights():
        assembly = assemble(table, tmp_path)
        return assembly.members(first_phase(assembly))[0].teacher.weights

    first = weights()
    (file,) = tmp_path.glob("priors/*.safetensors")
    file.write_bytes(file.read_bytes()[:-1])
    assert first.any() and (weights() == first).all()
    monkeypatch.delattr("socialrl.teachers.classifiers.NetworkPrior.fit")
    assert (weights() == first).all()


def test_a_recording_never_plays_a_test_game(demos, tmp_path, no_report):
    study = TINY | {"seeds": 1, "conditions": {}} | recorded(demos)
    study["teachers"] = {"first": {"kind": "random"}} | study["teachers"]
    assert socialrl.run(study, tmp_path / "out", quiet=True).runs["helped_score"].isna().all()


@pytest.mark.parametrize(
    ("model", "chance"), [("network", 0.25), ("tree", 0.25), ("gaussian", 0.5)]
)
def test_sampled_advice_follows_the_models_chances(model, chance):
    """The Gaussian model weighs each action's examples alike, however many there are."""
    examples = Examples(np.zeros((400, 4), np.float32), np.arange(400) % 4 // 3)
    stage = (assembly := assemble(CARTPOLE)).stage(first_phase(assembly))
    prior = Classifier(model=model, updates=300, advice="sampled").fit(examples, stage)
    dice = Dice.new(3)
    actions, sureness = np.transpose([prior.advise(examples.seen[0], dice) for _ in range(3000)])
    assert actions.mean() == pytest.approx(chance, abs=0.03)
    assert sureness == pytest.approx(np.where(actions, chance, 1 - chance), abs=0.02)
