const { EventEmitter } = require("node:events");
const fs = require("node:fs");
const { Transform } = require("node:stream");

class OutOfStock extends RangeError {
  name = "OutOfStock";
}

class Cart extends EventEmitter {
  #prices = [];

  add(price) {
    if (price === undefined) throw Object.assign(new OutOfStock("none left", { cause: "sold" }), { code: 7 });
    this.#prices.push(this.discounted(price));
    this.emit("added", price);
    return this;
  }

  discounted(price) {
    return price;
  }

  get total() {
    return this.#prices.reduce((sum, price) => sum + price, 0);
  }

  *[Symbol.iterator]() {
    yield* this.#prices;
  }
}

module.exports = {
  Cart,
  OutOfStock,
  same: (value) => value,
  copy: (value) => structuredClone(value),
  describe: (value) => `${typeof value} ${Object.prototype.toString.call(value)}`,
  apply: (change, ...values) => change(...values),
  sort: (list) => list.sort(),
  fill: (bytes) => bytes.fill(7),
  remember: (map, key) => map.set(key, map.size),
  later: async (promise) => (await promise) * 2,
  after: (delay, callback) => setTimeout(callback, delay),
  soon: (callback) => process.nextTick(callback),
  now: () => Date.now(),
  greet: (name) => console.log(`hello ${name}`),
  quit: () => process.exit(3),
  home: () => process.env.SHOP_HOME,
  read: (file) => fs.promises.readFile(file, "utf8"),
  readNow: (file) => fs.readFileSync(file, "utf8"),
  shout: () => new Transform({ transform: (chunk, _encoding, done) => done(null, String(chunk).toUpperCase()) }),
  async *count(most) {
    for (let number = 1; number <= most; number++) yield number;
  },
};
