protocol: holdout-v1
runtime: node

# Built from the base commit's copies of the context files, so a pull request cannot swap a dependency.
# ./run fills in a local image that has Node and tsc. With a registry and a lock file, the ordinary form is:
#
#   dockerfile: |
#     FROM node:22@sha256:…
#     WORKDIR /deps
#     COPY . .
#     RUN npm ci --ignore-scripts && ln -s /deps/node_modules /node_modules
#   context: [package.json, package-lock.json, vendor]
image:
  dockerfile: |
    FROM LOCAL_IMAGE
    COPY vendor/fair-split /node_modules/fair-split
  context: [vendor]

build:
  commands: [[tsc, -p, .]]
  outputs: [dist] # dropped first, so a committed dist/ cannot stand in for the source
  restore: [tsconfig.json] # taken from the base, so a pull request cannot loosen the compiler

groups:
  - name: tax
    module: dist/index.js
    export: taxOn
    cases:
      # A public case that fails is shown whole. The others are hidden: only their totals are shown.
      - name: half a cent rounds up
        public: true
        args: [{ $holdout: bigint, value: "250" }, reduced]
        expected: 18
      - { args: [{ $holdout: bigint, value: "1000" }, standard], expected: 190 }
      - { args: [{ $holdout: bigint, value: "999" }, exempt], expected: 0 }
      # Integers are compared exactly, at any size.
      - { args: [{ $holdout: bigint, value: "90071992547409931" }, standard], expected: 17113678584007887 }
      - { args: [{ $holdout: bigint, value: "-1" }, standard], throws: { type: RangeError, message: negative } }

  - name: bill
    module: . # the package's entry point
    export: Bill
    cases:
      # Steps act on one instance, in order.
      - name: the odd cent goes to the first guest
        public: true
        steps:
          - { call: add, args: [soup, 1000, exempt] }
          - { get: total, expected: 1000 }
          - call: split
            args: [[Ada, Bo, Cy]]
            expected: { $holdout: map, value: [[Ada, 334], [Bo, 333], [Cy, 333]] }
      - steps:
          - { call: add, args: [wine, 1850, standard] }
          - { call: add, args: [bread, 350, reduced] }
          - { get: total, expected: 2577 }
          - { call: split, args: [[]], throws: { type: RangeError } }
      - compare: { unordered: true }
        steps:
          - { call: add, args: [tea, 300, standard] }
          - { call: add, args: [cake, 400, reduced] }
          - { call: add, args: [tea, 300, standard] }
          - { get: items, expected: [cake, tea] }
