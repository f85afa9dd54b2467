protocol: holdout-v1
image: LOCAL_IMAGE
runtime: python
isolation: ISOLATION
groups:
  - name: package under src
    module: sample
    public: true
    cases:
      - { export: version, expected: "VERSION" }
      - { export: count_to, kwargs: { last: 3 }, expected: [1, 2, 3] }
      - export: Counter
        args: [1]
        steps:
          - { call: add, args: [2], expected: 3 }
          - { call: add, args: [-1], throws: { type: ValueError, message: only goes up } }
          - { get: count, expected: 3 }

  - name: file with coroutines
    module: awaiting.py
    public: true
    cases:
      - { export: double, args: [21], expected: 42, public: false }
      - { export: double, args: [x], throws: { type: TypeError, message: not a number } }
      - { export: letters, args: [ab], expected: [a, b] }

  - name: tagged values
    module: sample
    public: true
    cases:
      - steps:
          - call: describe
            args: [{ $holdout: bigint, value: "-18446744073709551617" }]
            expected: [int, { $holdout: bigint, value: "-18446744073709551617" }]
          - call: describe
            args: [{ $holdout: float, value: nan }]
            expected: [float, { $holdout: float, value: nan }]
          - call: describe
            args: [{ $holdout: float, value: inf }]
            expected: [float, { $holdout: float, value: inf }]
          - call: describe
            args: [{ $holdout: float, value: "-inf" }]
            expected: [float, { $holdout: float, value: "-inf" }]
          - call: describe
            args: [{ $holdout: bytes, value: "AP8=" }]
            expected: [bytes, { $holdout: bytes, value: "AP8=" }]
          - call: describe
            args: [{ $holdout: date, value: "2024-02-29" }]
            expected: [date, { $holdout: date, value: "2024-02-29" }]
          - call: describe
            args: [{ $holdout: datetime, value: "2024-02-29T12:00:00.5Z" }]
            expected: [datetime, { $holdout: datetime, value: "2024-02-29T12:00:00.5Z" }]
          - call: describe
            args: [{ $holdout: datetime, value: "2024-02-29T12:00:00-03:30" }]
            expected: [datetime, { $holdout: datetime, value: "2024-02-29T12:00:00-03:30" }]
          - call: describe
            args: [{ $holdout: datetime, value: "2024-02-29T12:00:00" }]
            expected: [datetime, { $holdout: datetime, value: "2024-02-29T12:00:00" }]
          - call: describe
            args: [{ $holdout: duration, value: "-P1DT2H3.5S" }]
            expected: [timedelta, { $holdout: duration, value: "-P1DT2H3.5S" }]
          - call: describe
            args: [{ $holdout: decimal, value: "1.10" }]
            expected: [Decimal, { $holdout: decimal, value: "1.10" }]
          - call: describe
            args: [{ $holdout: tuple, value: [1, a] }]
            expected: [tuple, { $holdout: tuple, value: [1, a] }]
          - call: describe
            args: [{ $holdout: set, value: [1, a] }]
            expected: [set, { $holdout: set, value: [1, a] }]
          - call: describe
            args: [{ $holdout: map, value: [[1, a]] }]
            expected: [dict, { $holdout: map, value: [[1, a]] }]
          - call: describe
            args: [{ $holdout: object, value: { $holdout: plain } }]
            expected: [dict, { $holdout: object, value: { $holdout: plain } }]
          - call: describe
            args: [{ $holdout: new, value: { export: Counter, args: [5] } }]
            expected: [Counter, { count: 5 }]
