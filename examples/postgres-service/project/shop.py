"""A shop that keeps its orders in PostgreSQL, and asks a payment provider to charge for each."""

import json
import os
import secrets
import sys
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any
from uuid import UUID

import pg8000.native
from flask import Flask, abort, request

app = Flask(__name__)


def query(sql: str, **values: object) -> list[dict[str, Any]]:
    with pg8000.native.Connection("postgres", host="localhost") as database:
        rows = database.run(sql, **values) or []
        return [dict(zip((column["name"] for column in database.columns), row)) for row in rows]


def current_customer() -> str:
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    customers = query("SELECT name FROM customers WHERE token = :token", token=token)
    if not customers:
        abort(401)
    return customers[0]["name"]


def charge(customer: str, item: str) -> None:
    body = json.dumps({"customer": customer, "item": item}).encode()
    call = urllib.request.Request(os.environ["PAYMENTS_URL"] + "/charges", body, {"Content-Type": "application/json"})
    try:
        urllib.request.urlopen(call).close()
    except urllib.error.HTTPError:
        abort(409)


@app.post("/customers")
def register() -> tuple[dict[str, str], int]:
    token = secrets.token_urlsafe()
    query("INSERT INTO customers VALUES (:token, :name)", token=token, name=request.json["name"])
    return {"token": token}, 201


@app.post("/orders")
def place_order() -> tuple[dict[str, Any], int]:
    customer = current_customer()
    item = request.json["item"]
    charge(customer, item)
    sql = "INSERT INTO orders (customer, item) VALUES (:customer, :item) RETURNING *"
    return query(sql, customer=customer, item=item)[0], 201


@app.get("/orders")
def list_orders() -> list[dict[str, Any]]:
    return query("SELECT * FROM orders WHERE customer = :customer ORDER BY placed", customer=current_customer())


@app.get("/orders/<uuid:order_id>")
def show_order(order_id: UUID) -> dict[str, Any]:
    customer = current_customer()
    orders = query("SELECT * FROM orders WHERE id = :id", id=order_id)
    if not orders or orders[0]["customer"] != customer:
        abort(404)
    return orders[0]


if __name__ == "__main__":
    if sys.argv[1:] == ["migrate"]:
        query(Path("schema.sql").read_text())
    else:
        app.run(port=8000)
