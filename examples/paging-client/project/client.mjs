const ATTEMPTS = 3;

/** Gives the items of all pages. `get` and `sleep` do the I/O, so a plan can hand in its own. */
export async function listAll({ get, sleep }, token) {
  const items = [];
  for (let cursor = null; cursor !== undefined; ) {
    const page = await withRetries(() => get("/items", { cursor, token }), sleep);
    items.push(...page.items);
    cursor = page.next;
  }
  return items;
}

async function withRetries(request, sleep) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await request();
    } catch (error) {
      if (error.status !== 503 || attempt === ATTEMPTS) throw error;
      await sleep(100 * 2 ** (attempt - 1));
    }
  }
}
