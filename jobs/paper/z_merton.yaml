# Z under the closed-form policy. Repeat it with harvest.estimator=raw_moment.
seed: 1
market: {generate: {kind: merton, assets: 100}}
investor: {risk_aversion: 2, horizon: 1.5}
constraints: {long_only: true}
policy: {exact: true}
harvest: {steps: 20, paths: 8192, outer_paths: 1024, inner_paths: 8, estimator: anchored}
