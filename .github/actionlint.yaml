paths:
  .github/workflows/holdout.yml:
    ignore:
      # GitHub documents these two, but actionlint does not know them yet.
      - property "workflow_(repository|sha)" is not defined
