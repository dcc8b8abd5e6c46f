market: {generate: {kind: lko, assets: 3}}
investor: {risk_aversion: 3, horizon: 1}
states: {count: 3}
harvest: {steps: 4, paths: 256}
