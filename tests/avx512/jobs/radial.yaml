# The radial chart and the barrier.
market: {generate: {kind: lko, assets: 5}}
investor: {risk_aversion: 3, horizon: 1}
constraints: {max_total: 1, min_weight: -0.2, max_weight: 0.5}
policy: {train: {start: myopic, epochs: 8, batch: 32, steps: 4, hidden: [6]}}
states: {count: 3}
harvest: {steps: 4, paths: 256}
decode: {method: barrier}
