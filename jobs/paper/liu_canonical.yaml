# One asset and one factor, at the paper's canonical calibration, by the published estimator.
seed: 1
market:
  rate: 0.03
  excess_return: [0]
  covariance: [[0.04]]
  factors:
    mean_reversion: [2]
    long_run_mean: [0.2]
    covariance: [[0.09]]
    loading: [[0.2]]
    asset_covariance: [[0.006]]
investor: {risk_aversion: 2, horizon: 1}
policy: {exact: true}
harvest: {steps: 128, paths: 8192, outer_paths: 512, inner_paths: 16, estimator: anchored}
