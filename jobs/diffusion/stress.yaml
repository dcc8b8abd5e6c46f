# What if an equally weighted portfolio of ten stocks falls by 8% in a week? The prior is learned from
# their weekly returns of 1996 to 2002, from OR-Library; see ../backtest/LICENSE.
#   costate run jobs/diffusion/stress.yaml -o stress.h5 && costate-export stress.h5
seed: 1
market:
  history:
    prices: ../backtest/prices.csv.gz
    periods_per_year: 52
    assets: [S1, S2, S3, S4, S5, S6, S7, S8, S9, S10]
define:
  portfolio: (S1 + S2 + S3 + S4 + S5 + S6 + S7 + S8 + S9 + S10) / 10
diffusion:
  observation: {value: {portfolio: -0.08}, std: 0.0025}
