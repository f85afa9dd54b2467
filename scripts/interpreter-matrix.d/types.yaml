protocol: holdout-v1
image: LOCAL_IMAGE
runtime: node
isolation: ISOLATION
groups:
  # The worker tries require for the first, and only import for the second.
  - name: .ts
    module: typed.ts
    public: true
    cases:
      - { export: area, args: [{ width: 6, height: 7 }], expected: 42 }
  - name: .mts
    module: typed.mts
    public: true
    cases:
      - { export: area, args: [{ width: 2, height: 3 }], expected: 6 }
