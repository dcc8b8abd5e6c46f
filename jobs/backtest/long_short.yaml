# A 130/30 fund around equal weights, with a cap on turnover, on two schedules and two risk budgets.
#   costate backtest jobs/backtest/long_short.yaml -o long_short.h5
market:
  rate: 0.04
  history: {prices: prices.csv.gz, periods_per_year: 52}
costs: {proportional: 0.001, impact: 0.02}
backtest:
  long_only: false
  min_total: 1
  min_weight: -0.03
  max_weight: 0.05
  max_gross: 1.6
  max_turnover: 0.4
  benchmark: {weights: 0.01, max_tracking_error: [0.03, 0.06]}
  rebalance: [weekly, monthly]
