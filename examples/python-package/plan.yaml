protocol: holdout-v1
runtime: python

# ./run fills in what `holdout image from-host python` prints. With a registry, the ordinary form is:
#
#   image: python:3.13@sha256:…
image: LOCAL_IMAGE

show: groups # totals for each group, where the default gives one for the whole plan

groups:
  - name: wage
    module: timesheet.pay # found from the root or from src/
    export: wage
    cases:
      # A public case that fails is shown whole. The others are hidden: only their totals are shown.
      # Values that JSON lacks are tagged: these arrive as a timedelta and a Decimal.
      - name: a full week
        public: true
        args: [{ $holdout: duration, value: PT40H }, { $holdout: decimal, value: "18.50" }]
        expected: { $holdout: decimal, value: "740.00" }
      - args: [{ $holdout: duration, value: PT20M }, { $holdout: decimal, value: "20" }]
        expected: { $holdout: decimal, value: "6.67" }
      - args: [{ $holdout: duration, value: PT45H }, { $holdout: decimal, value: "10" }]
        kwargs: { overtime: 2 }
        expected: { $holdout: decimal, value: "500.00" }
      - args: [{ $holdout: duration, value: -PT1H }, { $holdout: decimal, value: "10" }]
        throws: { type: ValueError, message: negative }

  - name: timesheet
    module: timesheet
    export: Timesheet
    cases:
      # Steps act on one instance, in order. A dataclass is compared by its fields.
      - name: a night shift
        public: true
        steps:
          - { call: clock_in, args: [{ $holdout: datetime, value: "2024-02-28T22:00:00" }] }
          - call: clock_out
            args: [{ $holdout: datetime, value: "2024-02-29T06:30:00" }]
            expected:
              day: { $holdout: date, value: "2024-02-28" }
              length: { $holdout: duration, value: PT8H30M }
          - { get: hours, expected: 8.5 }
      - compare: { abs: 1e-4 }
        steps:
          - { call: clock_in, args: [{ $holdout: datetime, value: "2024-03-01T09:00:00+01:00" }] }
          - { call: clock_out, args: [{ $holdout: datetime, value: "2024-03-01T08:20:00Z" }] }
          - { get: hours, expected: 0.3333 }
      - steps:
          - call: clock_out
            args: [{ $holdout: datetime, value: "2024-03-01T17:00:00" }]
            throws: { type: ValueError } # a base class matches too
          - { get: shifts, expected: [] }
