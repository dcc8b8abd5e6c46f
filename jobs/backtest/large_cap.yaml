# The mandate of a large-cap fund: long only, 2% a name and at most fully invested. It suits some
# 500 names; point `prices` at yours, and add  groups: {file: sectors.csv, max: 0.25}  for sectors.
#   costate backtest jobs/backtest/large_cap.yaml -o large_cap.h5
market:
  rate: 0.04
  history: {prices: prices.csv.gz, periods_per_year: 52}
backtest:
  max_weight: 0.02
