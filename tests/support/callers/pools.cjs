// Code that makes three calls or more. Each `wrong` function lets three overlap, and each `right` one only two.
// pools.py does the same.
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function compute(ms) {
  const start = process.cpuUsage().user;
  while (process.cpuUsage().user - start < ms * 1000);
}

async function staggered(tool, wait) {
  const calls = [];
  for (let number = 0; number < 3; number++) {
    calls.push(tool(number));
    await wait();
  }
  await Promise.all(calls);
}

async function pooled(count, task) {
  let next = 0;
  const worker = async () => {
    while (next < count) await task(next++);
  };
  await Promise.all([worker(), worker()]);
}

async function polling(tool, wait) {
  let active = 0;
  const one = async (number) => {
    while (active >= 2) await wait();
    active++;
    await tool(number);
    active--;
  };
  await Promise.all([0, 1, 2, 3, 4].map(one));
}

module.exports = {
  wrong_at_once: (tool) => Promise.all([tool(0), tool(1), tool(2)]),
  wrong_by_turns: (tool) => staggered(tool, () => new Promise(setImmediate)),
  wrong_by_timers: (tool) => staggered(tool, () => pause(15)),
  wrong_after_work: (tool) => staggered(tool, () => new Promise((resolve) => setImmediate(resolve, compute(80)))),
  async wrong_later(tool) {
    await Promise.all([tool(0), tool(1)]);
    await staggered(tool, () => pause(5));
  },
  wrong_after_a_reply: (tool) => Promise.all([tool(0).then(() => Promise.all([tool(2), tool(3)])), tool(1)]),
  right_pool: (tool) => pooled(6, tool),
  right_with_timeouts: (tool) =>
    pooled(4, async (number) => {
      const timer = setTimeout(process.abort, 30_000);
      await tool(number);
      clearTimeout(timer);
    }),
  right_polling: (tool) => polling(tool, () => pause(1)),
  right_spinning: (tool) => polling(tool, () => new Promise(setImmediate)),
  async right_in_a_row(tool) {
    for (let number = 0; number < 3; number++) await tool(number);
  },
};
