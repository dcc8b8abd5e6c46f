market: {generate: {kind: merton, assets: 3}}
investor: {risk_aversion: 3, horizon: 1, discount: 0.1, consumption: {max_rate: 1.5}}
constraints: {long_only: true, max_total: 1}
states: {count: 3}
harvest: {steps: 4, paths: 256}
