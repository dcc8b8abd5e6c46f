"""Costate's diffusion recipes as jit-compiled JAX loops, in float32 throughout."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax, random
from numpy.typing import NDArray

BATCH, MINIBATCHES, WIDTH, RATE = 128, 4, 64, 3e-3
PRIOR_BATCH, SNAPSHOTS, CHOOSING_ROWS, JUDGING_ROWS, CHECKED_PATHS = 256, 40, 8192, 65536, 32768
GAUSS_NEWTON_STEPS, EM_ITERATIONS, LEAST_VARIANCE = 3, 25, 2.5e-4

Table = NDArray[np.float64]
Layers = list[tuple[Array, Array]]
Adam = tuple[Layers, Layers, Layers, Array]


class Node(NamedTuple):
    """Each field has a value for every step. `later` is the next node's `left`."""

    time: Array
    alpha: Array
    beta: Array
    variance: Array
    step: Array
    carry: Array
    pull: Array
    sigma: Array
    reach: Array
    left: Array
    later: Array


def schedule(times: Table, cosine: bool, std: float) -> Node:
    alpha = np.sin(np.pi / 2 * times) if cosine else times
    beta = np.sin(np.pi / 2 * (1 - times)) if cosine else 1 - times
    v, step = (alpha * std) ** 2 + beta**2, np.diff(times)
    rho = alpha[:-1] / alpha[1:] * np.sqrt(v[1:] / v[:-1])
    carry, left = rho * np.sqrt(v[1:] / v[:-1]), (std * beta) ** 2 / v
    pull, sigma = alpha[1:] - carry * alpha[:-1], np.sqrt(v[1:] * (1 - rho**2) / step)
    fields = [times[:-1], alpha[:-1], beta[:-1], v[:-1], step, carry, pull, sigma]
    fields += [(alpha * std**2 / v)[1:], left[:-1], left[1:]]
    return Node(*map(jnp.asarray, fields))


def network(layers: Layers, x: Array, t: Array) -> Array:
    """One time for all rows joins the first layer's bias, as in Costate."""
    turn, (weight, bias) = jnp.pi * t, layers[0]
    clock = jnp.stack([t, jnp.sin(turn), jnp.cos(turn), jnp.sin(2 * turn), jnp.cos(2 * turn)], -1)
    value = x @ weight[:-5] + (clock @ weight[-5:] + bias)
    for weight, bias in layers[1:]:
        value = jax.nn.silu(value) @ weight + bias
    return value


Denoiser = Callable[[Array, Node], Array]


def mixture_denoiser(weights: Table, means: Table) -> Denoiser:
    def mean(x: Array, node: Node) -> Array:
        scores = x @ means.T - node.alpha / 2 * (means**2).sum(1)
        return jax.nn.softmax(np.log(weights) + node.alpha / node.variance * scores) @ means

    return mean


class Gaussians(NamedTuple):
    weights: Array
    means: Array
    covariances: Array

    def tilted(self, direction: Array, slope: float, curvature: float) -> "Gaussians":
        """Times exp(slope y - curvature y^2 / 2) of y = direction.z."""
        v, y = self.covariances @ direction, self.means @ direction
        s, g = v @ direction, slope - curvature * y
        n = 1 + curvature * s
        logs = jnp.log(self.weights) + ((slope + g) * y + s * g * g / n - jnp.log(n)) / 2
        loss = jnp.einsum("k,ki,kj->kij", curvature / n, v, v)
        means = self.means + v * (g / n)[:, None]
        return Gaussians(jax.nn.softmax(logs), means, self.covariances - loss)


class Base:
    """Gaussians along their own axes, so that all of them take one product each way."""

    def __init__(self, given: Gaussians) -> None:
        self.spread, axes = jnp.linalg.eigh(given.covariances)
        self.axes = axes.transpose(0, 2, 1).reshape(-1, axes.shape[1])
        self.centres = jnp.einsum("kij,ki->kj", axes, given.means)
        self.log_weights, self.means = jnp.log(given.weights), given.means

    def weigh(self, x: Array, alpha: Array | float, beta: Array | float) -> tuple[Array, Array]:
        """The logits, and each Gaussian's move along its axes. A time is one, or rows x 1 x 1."""
        variance = alpha**2 * self.spread + beta**2
        gap = (x @ self.axes.T).reshape(len(x), *self.spread.shape) - alpha * self.centres
        squares = (gap * gap / variance).sum(-1) + jnp.log(variance.prod(-1))
        return self.log_weights - squares / 2, alpha * (self.spread - 1) / variance * gap

    def mean(self, x: Array, alpha: Array, beta: Array) -> Array:
        logits, moves = self.weigh(x, alpha, beta)
        shares = jax.nn.softmax(logits)
        return shares @ self.means + (shares[..., None] * moves).reshape(len(x), -1) @ self.axes


def network_denoiser(layers: Layers, base: Base) -> Denoiser:
    def mean(x: Array, node: Node) -> Array:
        return network(layers, x, node.time) / node.beta + base.mean(x, node.alpha, node.beta)

    return mean


class Model(NamedTuple):
    """The reward is slope.y - curvature.y^2 / 2 of y = directions x. With `size`, there is one
    direction, and y = exp(size.p) directions p at p = x + offset. `guide` is a base, and the
    same times the reward."""

    nodes: Node
    denoise: Denoiser
    std: float
    directions: Table
    curvature: Table
    slope: Table
    size: Table | None = None
    offset: Table | float = 0
    guide: tuple[Base, Base] | None = None

    def levels(self, x: Array) -> Array:
        y = (x + self.offset) @ self.directions.T
        return y if self.size is None else y * jnp.exp((x + self.offset) @ self.size)[:, None]

    def rewards(self, x: Array) -> Array:
        y = self.levels(x)
        return (y * (self.slope - self.curvature * y / 2)).sum(1)

    def reward(self, x: Array) -> Array:
        return self.rewards(x).sum()


def flat_aids(model: Model, node: Node, clean: Array, shock: Array) -> tuple[Array, Array, Array]:
    """The skip over sigma reach, the narrowed shock, and sigma sqrt(h) times its effect."""
    q, u = model.curvature, model.directions
    skip = ((model.slope - q * (clean @ u.T)) / (1 + q * node.left)) @ u
    s = jnp.sqrt((1 + q * node.later) / (1 + q * node.left))
    along = (s - 1) * (shock @ u.T)
    return skip, shock + along @ u, (along * (1 + 1 / s)) @ u


def bent_aids(model: Model, node: Node, clean: Array, shock: Array) -> tuple[Array, Array, Array]:
    move = jnp.zeros_like(clean)
    for _ in range(GAUSS_NEWTON_STEPS):
        point = clean + move + model.offset
        size = jnp.exp(point @ model.size)[:, None]
        y = size * (point @ model.directions.T)
        tangent = size * model.directions + y * model.size
        square = (tangent**2).sum(1, keepdims=True)
        level, q = y - (tangent * move).sum(1, keepdims=True), model.curvature * square
        move = tangent * node.left * (model.slope - model.curvature * level) / (1 + node.left * q)
    s = jnp.sqrt((1 + q * node.later) / (1 + q * node.left))
    along = (s - 1) * (tangent * shock).sum(1, keepdims=True) / square
    return move / node.left, shock + along * tangent, along * (1 + 1 / s) * tangent


class Walk(NamedTuple):
    """What each step leaves for the adjoint and the regression."""

    states: Array
    pull_back: Callable[[Array], tuple[Array]]
    skips: Array
    effects: Array
    shocks: Array
    costs: Array


def guided_skip(model: Model, node: Node, x: Array, mean: Array) -> Array:
    assert model.guide
    plain, tilted = (base.mean(x, node.alpha, node.beta) for base in model.guide)
    q, u = model.curvature, model.directions
    rest = (q / (1 + q * node.left) * ((mean - plain) @ u.T)) @ u
    gain = node.pull / (node.step * node.sigma)
    return gain * (tilted - plain) - node.sigma * node.reach * node.beta**2 * rest


def simulate(
    model: Model, layers: Layers | None, skips: bool, key: Array, paths: int
) -> tuple[Array, Walk]:
    def step(x: Array, row: tuple[Node, Array]) -> tuple[Array, Walk]:
        node, drawn = row
        shock = drawn
        mean, pull_back = jax.vjp(lambda state: model.denoise(state, node), x)
        u = jnp.zeros(()) if layers is None else network(layers, x, node.time)
        skip = effect = jnp.zeros(())
        if skips:
            clean = (node.alpha * model.std**2 * x + node.beta**2 * mean) / node.variance
            aids = flat_aids if model.size is None else bent_aids
            skip, shock, effect = aids(model, node, clean, shock)
            skip, effect = node.sigma * node.reach * skip, effect / (node.sigma * node.step**0.5)
        if skips and model.guide:
            skip = guided_skip(model, node, x, mean)
        move = node.step**0.5 * (u + skip) + shock
        cost = (move**2 - drawn**2).sum(1) / 2
        walk = Walk(x, pull_back, skip, effect, shock, cost)
        return node.carry * x + node.pull * mean + node.sigma * node.step**0.5 * move, walk

    shocks = random.normal(key, (len(model.nodes.time) + 1, paths, model.directions.shape[1]))
    end, walk = lax.scan(step, shocks[0], (model.nodes, shocks[1:]))
    return end, walk


def targets(model: Model, end: Array, walk: Walk) -> Array:
    """Under a guide the loss is the log-variance, whose target is the change of the control. XLA
    drops what either leaves unread."""
    if model.guide:
        logs = model.rewards(end) - walk.costs.sum(0)
        return (logs - logs.mean())[:, None] * walk.shocks / model.nodes.step[:, None, None] ** 0.5

    def step(adjoint: Array, row: tuple[Node, Walk]) -> tuple[Array, Array]:
        node, kept = row
        adjoint -= kept.effects
        earlier = node.carry * adjoint + node.pull * kept.pull_back(adjoint)[0]
        return earlier, node.sigma * adjoint - kept.skips

    return lax.scan(step, jax.grad(model.reward)(end), (model.nodes, walk), reverse=True)[1]


def start_adam(key: Array, dimension: int) -> Adam:
    layers = []
    for inputs, layer_key in zip((dimension + 5, WIDTH), random.split(key), strict=True):
        drawn = random.uniform(layer_key, (inputs + 1, WIDTH), minval=-1) / inputs**0.5
        layers.append((drawn[1:], drawn[0]))
    layers.append((jnp.zeros((WIDTH, dimension)), jnp.zeros(dimension)))
    zeros = jax.tree.map(jnp.zeros_like, layers)
    return layers, zeros, zeros, jnp.ones(())


def adam(state: Adam, gradient: Layers, progress: Array) -> Adam:
    layers, mean, square, count = state
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, square, gradient)
    rate = RATE * (1 + jnp.cos(jnp.pi * progress)) / 2

    def move(w: Array, m: Array, s: Array) -> Array:
        return w - rate * m / (1 - 0.9**count) / (jnp.sqrt(s / (1 - 0.999**count)) + 1e-8)

    return jax.tree.map(move, layers, mean, square), mean, square, count + 1


def train_control(model: Model, skips: bool, epochs: int, regressed: int, key: Array) -> Layers:
    dimension, times = model.directions.shape[1], model.nodes.time

    def loss(layers: Layers, x: Array, t: Array, target: Array) -> Array:
        u = network(layers, x, t[:, None])
        return (((u - lax.stop_gradient(u) if model.guide else u) - target) ** 2).sum(-1).mean()

    def epoch(number: Array, state: Adam) -> Adam:
        path_key, shuffle_key = random.split(random.fold_in(key, number))
        end, walk = simulate(model, state[0], skips, path_key, BATCH)
        wanted = targets(model, end, walk)
        for k in random.permutation(shuffle_key, len(times))[:regressed].reshape(MINIBATCHES, -1):
            gradient = jax.grad(loss)(state[0], walk.states[k], times[k], wanted[k])
            state = adam(state, gradient, number / epochs)
        return state

    trained: Adam = lax.fori_loop(0, epochs, epoch, start_adam(key, dimension))
    return trained[0]


def split_widest(given: Gaussians) -> Gaussians:
    spread, axes = jnp.linalg.eigh(given.covariances)
    i = (given.weights * spread[:, -1]).argmax()
    move = 0.8 * spread[i, -1] ** 0.5 * axes[i, :, -1]
    half = (
        given.weights[i] / 2,
        given.means[i] - move,
        given.covariances[i] - jnp.outer(move, move),
    )
    parts = zip(given, half, (half[0], half[1] + 2 * move, half[2]), strict=True)
    return Gaussians(*(jnp.concatenate([old.at[i].set(a), b[None]]) for old, a, b in parts))


def fit_bases(rows: Array, held: Array, tilt: Array, most: int) -> list[tuple[Gaussians, Array]]:
    """By expectation-maximisation: the fit of each size, and its held-out log-likelihood."""
    count, d = rows.shape
    weights = count * jax.nn.softmax(rows @ tilt)

    def iterate(_: int, given: Gaussians) -> Gaussians:
        shares = jax.nn.softmax(Base(given).weigh(rows, 1, 0)[0]) * weights[:, None]
        totals = shares.sum(0)
        means = shares.T @ rows / totals[:, None]
        scatter = ((shares[..., None] * rows[:, None]).reshape(count, -1).T @ rows).reshape(
            -1, d, d
        )
        scatter -= jnp.einsum("k,ki,kj->kij", totals, means, means)
        scatter += (d + 1) * scatter.sum(0) / count
        covariances = scatter / (totals + d + 1)[:, None, None] + LEAST_VARIANCE * jnp.eye(d)
        return Gaussians(totals / count, means, covariances)

    fits, fit = [], iterate(0, Gaussians(jnp.ones(1), jnp.zeros((1, d)), jnp.eye(d)[None]))
    for size in range(most):
        fit = lax.fori_loop(0, EM_ITERATIONS, iterate, split_widest(fit)) if size else fit
        plain = fit.tilted(tilt, -1, 0)
        fits.append((plain, jax.nn.logsumexp(Base(plain).weigh(held, 1, 0)[0], 1).sum()))
    return fits


def denoising_loss(
    layers: Layers, base: Base | None, points: Array, key: Array, rows: int
) -> Array:
    row_key, time_key, noise_key = random.split(key, 3)
    z = points[random.randint(row_key, (rows,), 0, len(points))]
    t = (jnp.arange(rows) + random.uniform(time_key)) / rows
    alpha, beta = jnp.sin(jnp.pi / 2 * t)[:, None], jnp.cos(jnp.pi / 2 * t)[:, None]
    eps = random.normal(noise_key, z.shape)
    x, target = alpha * z + beta * eps, beta * z - alpha * eps
    if base:
        target -= beta * base.mean(x, alpha[..., None], beta[..., None])
    return ((network(layers, x, t) - target) ** 2).mean()


def train_prior(
    base: Base, learned: Array, held: Array, updates: int, key: Array
) -> tuple[Layers, Array]:
    """The best running average, and its held-out loss."""
    marks = np.rint(updates * np.linspace(0, 1, SNAPSHOTS) ** 2.5).astype(np.int32)

    def update(number: Array, state: Adam) -> Adam:
        batch_key = random.fold_in(key, number)
        gradient = jax.grad(denoising_loss)(state[0], base, learned, batch_key, PRIOR_BATCH)
        return adam(state, gradient, number / updates)

    def stretch(
        carried: tuple[Adam, Layers], ends: Array
    ) -> tuple[tuple[Adam, Layers], tuple[Layers, Array]]:
        state = lax.fori_loop(ends[0], ends[1], update, carried[0])
        average = jax.tree.map(lambda old, new: (old + new) / 2, carried[1], state[0])
        return (state, average), (average, denoising_loss(average, base, held, key, CHOOSING_ROWS))

    first = start_adam(key, learned.shape[1])
    averages, losses = lax.scan(stretch, (first, first[0]), np.c_[marks[:-1], marks[1:]])[1]
    best = jax.tree.map(lambda stack: stack[losses.argmin()], averages)
    return best, denoising_loss(best, base, held, random.fold_in(key, updates), JUDGING_ROWS)
