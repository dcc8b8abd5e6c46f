# Heston's square-root variance, with a premium that rises with it. The calibration is illustrative.
market:
  rate: 0.03
  excess_return:
    stocks: 2.5 * variance
  covariance: [[1]]
  volatility_scale: sqrt(variance)
  factors:
    names: [variance]
    positive: [variance]
    drift:
      variance: 3 * (0.03 - variance)
    volatility_scale:
      variance: sqrt(variance)
    covariance: [[0.09]]
    asset_covariance: [[-0.18]]
investor: {risk_aversion: 4, horizon: 3}
states: {count: 16, today: true}
