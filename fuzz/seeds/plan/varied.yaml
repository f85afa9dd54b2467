protocol: holdout-v1
image: a@sha256:0000000000000000000000000000000000000000000000000000000000000000
runtime: python
groups:
  - name: a
    module: a
    export: f
    reference: { rev: [base] }
    generate: { count: 2, mutate: true, errors: compare }
    cases:
      - args: &a [0x1f, -2.5e3, "b c", { d: [true, ~] }, { $holdout: date, value: "2024-02-29" }]
        expected: { $holdout: set, value: *a }
      - steps: [{ call: g, args: [.inf, { $holdout: bytes, value: AA== }] }, { get: h }]
