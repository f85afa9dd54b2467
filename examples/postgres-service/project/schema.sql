CREATE TABLE customers (
    token text PRIMARY KEY,
    name text NOT NULL UNIQUE
);

CREATE TABLE orders (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    customer text NOT NULL REFERENCES customers (name),
    item text NOT NULL,
    placed timestamptz NOT NULL DEFAULT now()
);
