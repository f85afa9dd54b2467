// The classes that the Node vectors use. samples.py has the same ones for Python.
"use strict";

class Point {
  constructor(x) {
    this.x = x;
  }
}

class Marker {}

class Money {
  #cents;
  constructor(cents) {
    this.#cents = cents;
  }
  get cents() {
    return this.#cents;
  }
}

class Signed extends Money {
  get negated() {
    return new Signed(-this.cents);
  }
}

class Secret {
  #value;
  constructor(value) {
    this.#value = value;
  }
  reveal() {
    return this.#value;
  }
}

class Label extends Secret {
  toString() {
    return `label ${this.reveal()}`;
  }
}

class Bag extends Secret {
  *[Symbol.iterator]() {
    yield* this.reveal();
  }
}

class Document extends Secret {
  toJSON() {
    return { value: this.reveal() };
  }
}

class Broken extends Point {
  get ratio() {
    throw new TypeError("no ratio");
  }
}

class Holder extends Point {
  get secret() {
    return new Secret(1);
  }
}

class Link {
  #following;
  constructor(value, following = null) {
    this.value = value;
    this.#following = following;
  }
  get next() {
    return this.#following;
  }
  join(following) {
    this.#following = following;
    return this;
  }
}

class Page extends Array {
  static of(items, total) {
    return Object.assign(Page.from(items), { total });
  }
}

class Denied extends Error {
  constructor(code) {
    super(`denied: ${code}`);
    this.code = code;
  }
}

function ring() {
  const link = new Link(1);
  return link.join(link);
}

function chain(values) {
  return values.reduceRight((following, value) => new Link(value, following), null);
}

function loop() {
  const items = [];
  items.push(items);
  return items;
}

module.exports = {
  Bag,
  Broken,
  Denied,
  Document,
  Holder,
  Label,
  Link,
  Marker,
  Money,
  Page,
  Point,
  Secret,
  Signed,
  chain,
  loop,
  ring,
};
