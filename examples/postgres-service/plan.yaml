protocol: holdout-v1
runtime: http

# ./run fills in two local images. With a registry, the ordinary forms are:
#
#   image: python:3.13@sha256:…
#   db: { image: postgres:17@sha256:…, env: { POSTGRES_HOST_AUTH_METHOD: trust }, … }
image: LOCAL_IMAGE
dependencies: { from: [requirements.txt] }
env: { PAYMENTS_URL: "http://localhost:9000" }

isolation: process # each case gets new data, through the reset below
service:
  setup: [[python3, shop.py, migrate]]
  command: [python3, shop.py]
  port: 8000
  with:
    db:
      image: LOCAL_DATABASE_IMAGE
      command: [start-postgres]
      ready: [pg_isready, --host=localhost]
      reset: [psql, --host=localhost, --username=postgres, "--command=TRUNCATE customers, orders RESTART IDENTITY"]
  stubs:
    payments: { port: 9000, replies: [{ method: POST, path: /charges, status: 201 }] }

groups:
  # These cases say what they expect.
  - name: payments
    public: true
    cases:
      - name: an order is charged once
        steps:
          - request: { method: POST, path: /customers, json: { name: first } }
            capture: { token: $.token }
          - request: { method: POST, path: /orders, headers: { Authorization: "Bearer {{token}}" }, json: { item: pen } }
            expected:
              status: 201
              assert: [{ json: $.id, is: uuid }]
              calls: [{ stub: payments, path: /charges, json: { customer: first, item: pen } }]
      - name: a declined card leaves no order
        stubs: { payments: [{ status: 402 }] }
        steps:
          - request: { method: POST, path: /customers, json: { name: first } }
            capture: { token: $.token }
          - request: { method: POST, path: /orders, headers: { Authorization: "Bearer {{token}}" }, json: { item: pen } }
            expected: { status: 409 }
          - request: { path: /orders, headers: { Authorization: "Bearer {{token}}" } }
            expected: { status: 200, json: [] }

  # This case expects nothing in writing. Each response must be the base's, apart from IDs, times and tokens.
  - name: privacy
    public: true
    reference: { rev: base }
    cases:
      - name: only its customer sees an order
        steps:
          - request: { method: POST, path: /customers, json: { name: first } }
            capture: { first: $.token }
          - request: { method: POST, path: /customers, json: { name: second } }
            capture: { second: $.token }
          - request: { method: POST, path: /orders, headers: { Authorization: "Bearer {{first}}" }, json: { item: ink } }
            capture: { order: $.id }
          - request: { path: "/orders/{{order}}", headers: { Authorization: "Bearer {{first}}" } }
          - request: { path: "/orders/{{order}}", headers: { Authorization: "Bearer {{second}}" } }
          - request: { path: "/orders/{{order}}" }
