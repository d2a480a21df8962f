load_from:
  - python_module: seed_assets.definitions
