import subprocess
import sys

import numpy as np
import pettingzoo
import pytest

import selfplay
from tests.neural.games import Cue, Dials, MaskedSpot, Spot

pytestmark = pytest.mark.trainers

FEW = {"evaluation": {"every": 1000, "games": 4}}
OWN = "tests.neural.modules:dropping"
RUNTIME_ALONE = """
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import sys, numpy, onnxruntime
outputs = onnxruntime.InferenceSession("agent.onnx").run(None, dict(numpy.load("turns.npz")))
assert not {"torch", "selfplay"} & set(sys.modules)
numpy.savez("outputs.npz", *outputs)
"""


def saved(train, learner, env, **keys):
    run = train({"a": {"learner": learner, "games": 300, "opponents": "self"}}, env=env, **keys)
    return run.path / "agents/a/seed-0.npz"


def turns(env, player, memory=0):
    """Of a few games: the file's inputs, and what the player says."""
    rows = []
    for seed in range(6):
        env.reset(seed=seed)
        player.reset()
        past = {agent: [] for agent in env.possible_agents}
        while not any(env.terminations.values()):
            seen, agent = env.last()[0], env.agent_selection
            seat, planes, mask = env.possible_agents.index(agent), *seen.values()
            probabilities = player.probabilities(seen, seat=seat)
            value = player.policy.value(player._observed.turn)
            env.step(action := player.act(seen, seat=seat))
            if memory:
                step = np.r_[planes.ravel(), np.arange(len(mask)) == action]
                earlier = [*past[agent], *[step * 0] * memory][:memory]
                planes = np.concatenate([planes.ravel(), *earlier])
                past[agent].insert(0, step)
            rows.append((np.float32(planes), mask != 0, seat, probabilities, value))
    return [np.array(column) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize(
    ("learner", "env", "keys"),
    [
        ("mmd(network=resnet(channels=4, blocks=1), lanes=8)", "selfplay/connect_four-v0", {}),
        (f"ppo(network={OWN}, n_steps=64, deterministic=false)", "selfplay/leduc_poker-v0", {}),
        ("mmd(lanes=8, memory=2)", "classic/leduc_holdem-v4", {"history": True}),
    ],
)
def test_onnx_runtime_alone_plays_as_the_agent_does(shell, train, tmp_path, learner, env, keys):
    path = saved(train, learner, env, **keys, **FEW)
    if OWN in learner:
        assert shell("export", path, "--onnx", "agent.onnx")[0] == 2
    assert shell("export", path, "--onnx", "agent.onnx", "--learner", OWN)[:2] == (
        0,
        "agent.onnx\n",
    )
    assert b"selfplay/neural" not in (tmp_path / "agent.onnx").read_bytes()
    player = selfplay.player(f"{path}(learner={OWN})")
    game = pettingzoo.make("aec", env)
    observation, mask, seat, *wanted = turns(game, player, 2 if keys else 0)
    assert np.ptp(wanted[1]) > 1e-3, "it has learned nothing, so any weights would pass"
    np.savez("turns.npz", observation=observation, mask=mask, seat=seat)
    subprocess.run([sys.executable, "-c", RUNTIME_ALONE], check=True)
    for found, expected in zip(np.load("outputs.npz").values(), wanted, strict=True):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


@pytest.fixture
def exported(train, tmp_path, monkeypatch):
    """Trains briefly. Gives the player, and its file as a function of one turn of seat 0."""

    def export(env, learner):
        monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        path = saved(train, learner, env, sides="together", **FEW)
        file = selfplay.export(path, tmp_path / "agent.onnx")
        session = onnxruntime.InferenceSession(file)

        def run(**inputs):
            rows = {name: np.array([value]) for name, value in inputs.items()}
            return [output[0] for output in session.run(None, rows | {"seat": np.int64([0])})]

        return selfplay.player(path), run

    return export


def test_a_file_gives_masked_and_continuous_parts_in_the_games_units(exported):
    player, run = exported({"name": Dials, "sliding": True}, "ppo(n_steps=64)")
    for cue in np.eye(2, dtype="f"):
        masks = np.int8(cue), np.ones(3, np.int8), None
        first, second, (slider,) = player.act(cue, {"action_mask": masks}, seat=0)
        mask = np.bool([[*cue, 0], [1, 1, 1], [1, 0, 0]])
        probabilities, _, action = run(observation=cue, mask=mask)
        assert action == pytest.approx([first, second, slider], abs=1e-5)
        assert (first, second) == (cue.argmax(), 3) and slider != 3
        assert probabilities[2, :2] == pytest.approx([slider, 0], abs=1e-5)


def test_a_file_carries_a_grus_memory_from_turn_to_turn(exported):
    learner = "ppo(network=gru(hidden=4), n_steps=64, deterministic=false)"
    player, run = exported({"name": Cue, "rounds": 3}, learner)
    memory, answers = np.zeros(4, "f"), set()
    for seen in np.float32([[1, 0], [0, 0], [0, 0], [0, 0]]):
        probabilities, _, memory = run(observation=seen, mask=np.ones(2, bool), memory=memory)
        assert probabilities == pytest.approx(player.probabilities(seen, seat=0), abs=1e-5)
        player.act(seen, seat=0)
        answers.add(probabilities[0])
    assert len(answers) == 4


@pytest.mark.parametrize("env", [Spot, MaskedSpot])
def test_a_file_shrinks_a_picture_as_the_agent_does(exported, env):
    player, run = exported(env, "ppo(n_steps=256, n_epochs=2, deterministic=false)")
    seen = env().reset(0)[0]["a"]
    picture = seen if env is Spot else seen["pixels"]
    picture += np.random.default_rng(0).integers(50, size=picture.shape, dtype=np.uint8)
    wanted = player.probabilities(seen, seat=0)
    assert wanted.max() > 0.501, "it has learned nothing, so any weights would pass"
    found, _ = run(observation=np.float32(picture), mask=wanted > 0)
    assert found == pytest.approx(wanted, abs=1e-5)


def branching(shape):
    from torch import nn

    class Branching(nn.Flatten):
        def forward(self, planes):
            return super().forward(planes if planes.sum() > 0 else -planes)

    return Branching()


def test_what_cannot_be_exported_is_refused_and_nothing_is_written(shell, train, tmp_path):
    own = f"{__name__}:branching"
    path = saved(train, f"mmd(network={own}, lanes=8)", "selfplay/kuhn_poker-v0", **FEW)
    for arguments, message in [
        (("perfect", "--onnx", "a.onnx"), "only a network"),
        ((path, "--onnx", path), "no name for an ONNX file"),
        ((path, "--onnx", "a.onnx", "--learner", own), "must not branch"),
    ]:
        status, _, notes = shell("export", *arguments)
        assert status == 2 and message in notes and len(notes) < 500
    assert not list(tmp_path.glob("*.onnx"))


def test_play_gives_a_networks_value(shell, train, monkeypatch):
    path = saved(train, "mmd(lanes=8)", "selfplay/tictactoe-v0", **FEW)
    entries = iter("?q")
    monkeypatch.setattr("builtins.input", lambda prompt: next(entries))
    env = pettingzoo.make("aec", "selfplay/tictactoe-v0")
    value = turns(env, selfplay.player(path))[-1][0]
    assert f"values the position at {value:+z.3f}" in shell("play", path)[1]


def test_telemetry_is_off_before_onnx_runtime_loads(train, tmp_path):
    script = """
import os, sys, selfplay
class Watch:
    def find_spec(self, name, *_):
        if name.startswith("onnxruntime.") and os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
            os._exit(3)
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.meta_path.insert(0, Watch())
selfplay.export(*sys.argv[1:])
assert "onnxruntime" in sys.modules
"""
    path = saved(train, "mmd(lanes=8)", "selfplay/kuhn_poker-v0", **FEW)
    subprocess.run([sys.executable, "-c", script, path, tmp_path / "agent.onnx"], check=True)
