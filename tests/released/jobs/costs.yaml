market: {generate: {kind: lko, assets: 3}}
investor: {risk_aversion: 3, horizon: 1}
costs: {proportional: 0.001, holdings: {asset_2: 0.5}}
states: {count: 3}
harvest: {steps: 4, paths: 256}
