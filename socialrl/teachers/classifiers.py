"""The network and decision-tree priors: fitted by torch and scikit-learn, run compiled."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, Record, inline, kernel, part_like
from socialrl.compiled.vectors import LANES, at_least, load, matrix, padded, store
from socialrl.learners.base import first_best
from socialrl.teachers.base import Teacher
from socialrl.teachers.demonstrations import Examples


@inline
def advice_from(support: np.ndarray, samples: bool, dice: Dice) -> tuple[int, float]:
    """The action with most support, or one drawn in proportion to it, and its part of the sum."""
    chosen, normaliser = first_best(support), 0.0
    for amount in support:
        normaliser += amount
    if samples:
        roll = dice.random() * normaliser
        for action in range(len(support)):
            roll -= support[action]
            if roll < 0:
                chosen = action
                break
    return chosen, support[chosen] / normaliser


@part_like(Teacher)
class NetworkPrior(NamedTuple):
    """Two hidden layers of rectified units and a softmax."""

    sizes: np.ndarray  # Of the input and the three layers.
    weights: np.ndarray  # For each layer: a row for each of its inputs, then the bias.
    activity: np.ndarray
    samples: bool = False

    @classmethod
    def fit(
        cls, examples: Examples, actions: int, hidden: int, updates: int, key: int
    ) -> "NetworkPrior":
        import torch
        from torch import nn

        from socialrl.learners.torch_devices import one_thread, seeded

        sizes = [examples.seen.shape[1], hidden, hidden, actions]
        centre, spread = examples.seen.mean(0), examples.seen.std(0)
        # A feature that never varied tells the network nothing, wherever it goes later.
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)
        inputs = torch.tensor((examples.seen - centre) * scale)
        labels = torch.tensor(examples.actions)
        with seeded(key):
            layers = [nn.Linear(*shape) for shape in pairwise(sizes)]
            batches = torch.randint(len(labels), (updates, 256))
        network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        with one_thread():
            for update, rows in enumerate(batches):
                optimiser.param_groups[0]["lr"] = 0.02 * (1 - update / updates)
                optimiser.zero_grad()
                nn.functional.cross_entropy(network(inputs[rows]), labels[rows]).backward()
                optimiser.step()

        pairs = [(layer.weight.detach().numpy(), layer.bias.detach().numpy()) for layer in layers]
        scaled = pairs[0][0] * scale  # The first layer takes over the standardising.
        pairs[0] = scaled, pairs[0][1] - scaled @ centre
        weights, row = np.zeros((sum(sizes[:-1]) + 3, padded(max(sizes[1:])))), 0
        for weight, bias in pairs:
            block = np.vstack([weight.T, bias])
            weights[row : row + len(block), : len(bias)] = block
            row += len(block)
        return cls.of(np.array(sizes, np.int64), weights)

    @classmethod
    def of(cls, sizes: np.ndarray, weights: np.ndarray) -> "NetworkPrior":
        aligned = matrix(*weights.shape)
        aligned[:] = weights
        return cls(sizes, aligned, matrix(4, padded(sizes.max())))

    @kernel
    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        activity, first = self.activity, 0
        for feature in range(len(seen)):
            activity[0, feature] = seen[feature]
        for layer in range(3):
            inputs = self.sizes[layer]
            for column in range(0, self.sizes[layer + 1], LANES):
                summed = load(self.weights, first + inputs, column)
                for k in range(inputs):
                    summed += activity[layer, k] * load(self.weights, first + k, column)
                store(activity, layer + 1, column, at_least(summed, 0.0) if layer < 2 else summed)
            first += inputs + 1
        outputs = activity[3, : self.sizes[3]]
        largest = outputs[first_best(outputs)]
        for action in range(len(outputs)):
            outputs[action] = np.exp(outputs[action] - largest)
        return advice_from(outputs, self.samples, dice)


class Node(Record):
    feature: int
    threshold: float
    left: int  # Negative in a leaf.
    right: int


@part_like(Teacher)
class TreePrior(NamedTuple):
    """An entropy tree, in place of the J48 that HAT uses."""

    nodes: np.ndarray
    votes: np.ndarray  # [node, action]
    samples: bool = False

    @classmethod
    def fit(cls, examples: Examples, actions: int, leaf: int, key: int) -> "TreePrior":
        from sklearn.tree import DecisionTreeClassifier

        model = DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=leaf, random_state=key % 2**32
        )
        tree = model.fit(*examples).tree_
        nodes, votes = Node.array(tree.node_count), np.zeros((tree.node_count, actions))
        nodes["feature"], nodes["threshold"] = tree.feature, tree.threshold
        nodes["left"], nodes["right"] = tree.children_left, tree.children_right
        votes[:, model.classes_] = tree.value[:, 0]
        return cls(nodes, votes)

    @kernel
    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        at = 0
        while self.nodes[at].left >= 0:
            node = self.nodes[at]
            at = node.left if seen[node.feature] <= node.threshold else node.right
        return advice_from(self.votes[at], self.samples, dice)
