# Spend and invest 100 over 30 years, with no borrowing or short sales. The market is illustrative.
market:
  rate: 0.02
  assets: [stocks, bonds]
  excess_return: [0.01, 0.01]             # to which the yield adds, by its loading
  covariance: [[0.0256, 0.001], [0.001, 0.0049]]
  factors:                                # the dividend yield predicts stocks,
    names: [yield]
    long_run_mean: [0.035]
    mean_reversion: [0.1]
    covariance: [[0.0001]]
    loading: [[1], [0]]
    asset_covariance: [[-0.0015], [0]]    # and rises when they fall
investor: {wealth: 100, horizon: 30, risk_aversion: 5, consumption: {max_rate: 1}}
constraints: {long_only: true, max_total: 1}
