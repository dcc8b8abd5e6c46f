# Training, folded leaky-ReLU networks, the QP, improvement and evaluation, on a ragged width.
market: {generate: {kind: lko, assets: 19}}
investor: {risk_aversion: 3, horizon: 1, discount: 0.1, consumption: {max_rate: 0.8}}
constraints: {long_only: true, max_total: 1}
policy: {train: {epochs: 8, batch: 64, steps: 4, hidden: [40, 24], activation: leaky_relu}}
states: {count: 3}
harvest: {steps: 4, paths: 512}
improve: {rounds: 1, states: 16, epochs: 4}
evaluate: {paths: 256, steps: 4}
