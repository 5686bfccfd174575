"""Learners written as a user would, importable by worker processes."""

import numpy as np

import selfplay


class TableQ:
    resumes_exactly = True

    def __init__(self, observation_size, actions, seed, alpha=0.3, epsilon=0.2):
        if alpha <= 0:
            raise ValueError("alpha must be above zero")
        self.alpha, self.epsilon = alpha, epsilon
        self.blank = np.zeros(actions)
        self.table = {}

    def values(self, view):
        return np.where(view.mask, self.table.get(view.key, self.blank), -np.inf)

    def policy(self, view):
        values = self.values(view)
        best = values == values.max()
        return best / best.sum()

    def explore(self, view):
        greedy = TableQ.policy(self, view)
        return (1 - self.epsilon) * greedy + self.epsilon * view.mask / view.mask.sum()

    def learn(self, view, action, reward, next_view):
        target = reward if next_view is None else reward + self.values(next_view).max()
        row = self.table.setdefault(view.key, self.blank.copy())
        row[action] += self.alpha * (target - row[action])

    def export(self):
        return {"keys": np.array(list(self.table)), "rows": np.array(list(self.table.values()))}

    def restore(self, state):
        self.table = dict(zip(state["keys"].tolist(), state["rows"], strict=True))


class Undeclared(TableQ):
    resumes_exactly = False


@selfplay.batched(lanes=8)
def any_move(view):
    """A player that brings lanes to a table's games."""
    return view.mask / view.mask.sum(axis=1, keepdims=True)
