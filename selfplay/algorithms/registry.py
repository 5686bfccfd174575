"""The built-in learners.

Each is a `Learner` with an `Options` model, made by `Class(game, options, random)`. Its
docstring's first line is what `selfplay list` shows.
"""

from selfplay.registry import Registry

LEARNERS = Registry(
    "learner",
    "selfplay.algorithms",
    afterstate="tabular.afterstate:AfterstateLearner",
    afterstate_q="tabular.afterstate_q:AfterstateQLearner",
    q="tabular.q:QLearner",
    sarsa="tabular.sarsa:SarsaLearner",
    expected_sarsa="tabular.expected_sarsa:ExpectedSarsaLearner",
    monte_carlo="tabular.monte_carlo:MonteCarloLearner",
    td="tabular.td:TDLearner",
    td_root="tabular.td_root:TDRootLearner",
    td_leaf="tabular.td_leaf:TDLeafLearner",
    treestrap="tabular.treestrap:TreeStrapLearner",
    smooth_uct="tabular.smooth_uct:SmoothUCTLearner",
    mmd="neural.mmd:MMDLearner",
    dqn="neural.dqn:DQNLearner",
    alphazero="neural.alphazero:AlphaZeroLearner",
    ppo="neural.ppo:PPOLearner",
)
