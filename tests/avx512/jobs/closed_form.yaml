# The closed-form policy, with the published estimator.
market: {generate: {kind: lko, assets: 35}}
investor: {risk_aversion: 3, horizon: 1}
policy: {exact: true}
states: {count: 3}
harvest: {steps: 4, paths: 256, estimator: anchored}
