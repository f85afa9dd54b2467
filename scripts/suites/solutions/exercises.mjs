// Solutions of the Exercism exercises in the conformance check, named as in exercises.py so that one plan fits both.

const EARTH_YEAR_SECONDS = 31_557_600;
const ORBITS = {
  Mercury: 0.2408467,
  Venus: 0.61519726,
  Earth: 1,
  Mars: 1.8808158,
  Jupiter: 11.862615,
  Saturn: 29.447498,
  Uranus: 84.016846,
  Neptune: 164.79132,
};

class Refusal extends Error {}

function ensure(condition, message) {
  if (!condition) throw new Refusal(message);
}

export class BankAccount {
  #isOpen = false;
  #balance = 0;

  get balance() {
    ensure(this.#isOpen, "account not open");
    return this.#balance;
  }

  open() {
    ensure(!this.#isOpen, "account already open");
    this.#isOpen = true;
  }

  close() {
    this.#balance -= this.balance;
    this.#isOpen = false;
  }

  deposit(amount) {
    ensure(amount > 0, "amount must be greater than 0");
    this.#balance = this.balance + amount;
  }

  withdraw(amount) {
    ensure(amount > 0, "amount must be greater than 0");
    ensure(amount <= this.balance, "amount must be less than balance");
    this.#balance -= amount;
  }
}

export class CircularBuffer {
  #items = [];
  #capacity;

  constructor(capacity) {
    this.#capacity = capacity;
  }

  read() {
    ensure(this.#items.length > 0, "the buffer is empty");
    return this.#items.shift();
  }

  write(item) {
    ensure(this.#items.length < this.#capacity, "the buffer is full");
    this.#items.push(item);
  }

  overwrite(item) {
    this.#items = [...this.#items, item].slice(-this.#capacity);
  }

  clear() {
    this.#items = [];
  }
}

export function square(number) {
  ensure(number >= 1 && number <= 64, "square must be between 1 and 64");
  return 1n << BigInt(number - 1);
}

export function total() {
  return (1n << 64n) - 1n;
}

export function age(planet, seconds) {
  ensure(Object.hasOwn(ORBITS, planet), "not a planet");
  return seconds / EARTH_YEAR_SECONDS / ORBITS[planet];
}

export function count_words(sentence) {
  const counts = Object.create(null);
  for (const [word] of sentence.toLowerCase().matchAll(/[a-z0-9]+(?:'[a-z]+)?/g))
    counts[word] = (counts[word] ?? 0) + 1;
  return counts;
}
