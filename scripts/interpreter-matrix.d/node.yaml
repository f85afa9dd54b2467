protocol: holdout-v1
image: LOCAL_IMAGE
runtime: node
isolation: ISOLATION
groups:
  - name: CommonJS
    module: common.cjs
    public: true
    cases:
      - { export: version, expected: "VERSION" }
      - { export: countTo, args: [3], expected: [1, 2, 3] }
      - export: Counter
        args: [1]
        steps:
          - { call: add, args: [2], expected: 3 }
          - { call: add, args: [-1], throws: { type: RangeError, message: only goes up } }
          - { get: count, expected: 3 }

  - name: ES module with top-level await
    module: awaiting.mjs
    public: true
    cases:
      - { export: default, args: [Ada], expected: hello Ada }
      - { export: double, args: [21], expected: 42, public: false }
      - { export: double, args: [x], throws: { type: TypeError, message: not a number } }
      - { export: letters, args: [ab], expected: [a, b] }

  - name: entry point
    module: package
    public: true
    cases:
      - { export: shout, args: [hey], expected: HEY }

  - name: tagged values
    module: common.cjs
    public: true
    cases:
      - steps:
          - call: describe
            args: [{ $holdout: bigint, value: "-18446744073709551617" }]
            expected: [BigInt, { $holdout: bigint, value: "-18446744073709551617" }]
          - call: describe
            args: [{ $holdout: float, value: nan }]
            expected: [Number, { $holdout: float, value: nan }]
          - call: describe
            args: [{ $holdout: float, value: inf }]
            expected: [Number, { $holdout: float, value: inf }]
          - call: describe
            args: [{ $holdout: float, value: "-inf" }]
            expected: [Number, { $holdout: float, value: "-inf" }]
          - call: describe
            args: [{ $holdout: undefined }]
            expected: [undefined, { $holdout: undefined }]
          - call: describe
            args: [{ $holdout: bytes, value: "AP8=" }]
            expected: [Buffer, { $holdout: bytes, value: "AP8=" }]
          - call: describe
            args: [{ $holdout: date, value: "2024-02-29" }]
            expected: [Date, { $holdout: date, value: "2024-02-29" }]
          - call: describe
            args: [{ $holdout: datetime, value: "2024-02-29T12:00:00.5Z" }]
            expected: [Date, { $holdout: datetime, value: "2024-02-29T12:00:00.5Z" }]
          - call: describe
            args: [{ $holdout: datetime, value: "2024-02-29T12:00:00-03:30" }]
            expected: [Date, { $holdout: datetime, value: "2024-02-29T12:00:00-03:30" }]
          - call: describe
            args: [{ $holdout: datetime, value: "2024-02-29T12:00:00" }]
            expected: [Date, { $holdout: datetime, value: "2024-02-29T12:00:00" }]
          - call: describe
            args: [{ $holdout: tuple, value: [1, a] }]
            expected: [Array, { $holdout: tuple, value: [1, a] }]
          - call: describe
            args: [{ $holdout: set, value: [1, a] }]
            expected: [Set, { $holdout: set, value: [1, a] }]
          - call: describe
            args: [{ $holdout: map, value: [[1, a]] }]
            expected: [Map, { $holdout: map, value: [[1, a]] }]
          - call: describe
            args: [{ $holdout: object, value: { $holdout: plain } }]
            expected: [Object, { $holdout: object, value: { $holdout: plain } }]
          - call: describe
            args: [{ $holdout: new, value: { export: Counter, args: [5] } }]
            expected: [Counter, { count: 5 }]
