import { setTimeout } from "node:timers/promises";

const greeting = await setTimeout(1, "hello");

export default (name) => `${greeting} ${name}`;

export async function double(number) {
  await setTimeout(1);
  if (typeof number !== "number") throw new TypeError("not a number");
  return number * 2;
}

export async function* letters(word) {
  for (const letter of word) yield await setTimeout(1, letter);
}
