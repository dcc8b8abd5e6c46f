# Stocks, and a fund of seven-year bonds, under Vasicek's short rate. The calibration is illustrative.
# The fund spans the rate: its shock is the rate's times -5, the duration.
market:
  rate: r
  excess_return: {stocks: 0.045, bonds: 0.008}
  covariance: [[0.0324, 0.0018], [0.0018, 0.0025]]
  factors:
    names: [r]
    mean_reversion: [0.1]
    long_run_mean: [0.03]
    covariance: [[0.0001]]
    asset_covariance: [[-0.00036], [-0.0005]]
investor: {risk_aversion: 4, horizon: 15}
states: {count: 16, today: true}
