"""The built-in learners.

Each is a `Learner` with an `Options` model, made by `Class(game, options, random)`. Its
docstring's first line is what `selfplay list` shows.
"""

from selfplay.registry import Registry

LEARNERS = Registry(
    "learner",
    "selfplay.learners",
    afterstate="afterstate:AfterstateLearner",
    afterstate_q="afterstate_q:AfterstateQLearner",
    q="q:QLearner",
    sarsa="sarsa:SarsaLearner",
    expected_sarsa="expected_sarsa:ExpectedSarsaLearner",
    monte_carlo="monte_carlo:MonteCarloLearner",
    td="td:TDLearner",
    td_root="td_root:TDRootLearner",
    td_leaf="td_leaf:TDLeafLearner",
    treestrap="treestrap:TreeStrapLearner",
    smooth_uct="smooth_uct:SmoothUCTLearner",
    mmd="mmd:MMDLearner",
    dqn="dqn:DQNLearner",
    alphazero="alphazero:AlphaZeroLearner",
    ppo="ppo:PPOLearner",
)
