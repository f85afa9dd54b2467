class Counter {
  constructor(count) {
    this.count = count;
  }

  add(amount) {
    if (amount < 0) throw new RangeError("a counter only goes up");
    this.count += amount;
    return this.count;
  }
}

module.exports = {
  Counter,
  version: () => process.versions.node,
  // The type shows that a tagged value arrived as the real thing, which an echo alone would not.
  describe: (value) => [value?.constructor.name ?? String(value), value],
  *countTo(last) {
    for (let number = 1; number <= last; number++) yield number;
  },
};
