protocol: holdout-v1
runtime: command

# ./run fills in a local image that has a shell and this machine's gcc. With a registry, the ordinary form is:
#
#   image: gcc:14@sha256:…
image: LOCAL_IMAGE

build:
  commands: [[cc, -O2, -Wall, -o, colsum, src/colsum.c]]
  outputs: [colsum] # dropped first, so a committed binary cannot stand in for the source

groups:
  - name: sums
    command: [./colsum] # each case adds its args
    cases:
      # A public case that fails is shown whole. The others are hidden: only their totals are shown.
      - name: leading zeros
        public: true
        args: ["2"]
        stdin: "bolts,010\nnuts,5\n"
        expected: { stdout: "15\n" } # exit is 0 unless given
      - { args: ["1"], stdin: "7\r\n-10\r\n", expected: { stdout: "-3\n", stderr: "" } }
      - { args: ["3"], stdin: "", expected: { stdout: "0" }, compare: { trim: true } }

  - name: files
    command: [./colsum]
    cases:
      # Each case runs in a new folder that holds its files.
      - name: reads one file and writes another
        public: true
        args: ["2", stock.csv, total.txt]
        files: { stock.csv: "bolts,40\nnuts,2\n" }
        expected: { stdout: "", files: { total.txt: "42\n" } }
      - args: ["2", stock.csv, total.txt]
        files: { stock.csv: "bolts,40\nnuts,0x10\n" }
        expected:
          exit: 1
          stderr: "colsum: line 2 has no integer in column 2\n"
          files: { total.txt: null } # must not exist
      - { args: ["1", missing.csv], expected: { exit: 1, stdout: "" } }

  - name: refusals
    command: [./colsum]
    cases:
      - { args: [], expected: { exit: 2 } }
      - { args: ["0"], expected: { exit: 2 } }
      - { args: ["1"], stdin: "9223372036854775807\n1\n", expected: { exit: 1, stdout: "" } }
