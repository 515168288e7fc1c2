// Ten made-up agents at work on a made-up shop: what each is asked, and the steps that it takes.

export const FILES = {
  "src/checkout/total.ts": `export function total(items: Item[], coupon?: Coupon) {
  const sum = items.reduce((all, item) => all + item.price * item.count, 0);
  return coupon ? sum - sum * coupon.rate : sum;
}
`,
  "src/auth/session.ts": `export async function refresh(session: Session) {
  if (session.expiresAt > Date.now()) return session;
  return store.save(await provider.refresh(session.token));
}
`,
  "src/orders/history.ts": `export function history(customerId: string) {
  return db.orders.where({ customerId }).all();
}
`,
  "src/search/query.ts": `export function search(text: string) {
  return db.products.where("name", "like", text).all();
}
`,
};

/** Stands in for npm. A run of a script whose name begins with test:e2e or bench never ends. */
export const NPM = String.raw`#!/bin/sh
printf ' \033[32m✓\033[0m src/%s.test.ts (%s tests)\n' cart/cart 18 checkout/total 24 auth/session 11
case "$2" in test:e2e* | bench*) exec sleep 3000 ;; esac
echo " Tests  53 passed (53)"
`;

const read = (say, path) => ({ say, tool: "Read", input: { file_path: path } });
const edit = (say, path, before, after) => ({
  say,
  tool: "Edit",
  input: { file_path: path, old_string: before, new_string: after },
});
const write = (say, path, content) => ({ say, tool: "Write", input: { file_path: path, content } });
const run = (say, command, description) => ({
  say,
  tool: "Bash",
  input: { command, description, timeout: 600_000 },
});
const lines = (names, line) => `${names.split(" ").map(line).join("\n")}\n`;

const option = (label, description) => ({ label, description });
const QUESTION = {
  question: "Where should the rate limiter keep its counters?",
  header: "Storage",
  multiSelect: false,
  options: [
    option("Redis", "shared by all instances"),
    option("In memory", "simpler, but for each instance"),
  ],
};

export const AGENTS = [
  {
    label: "fix-rounding",
    branch: "fix/cents",
    task: "Checkout totals are a cent off with coupons",
    isRemote: true,
    tokens: 184_000,
    steps: [
      read("I'll start with how the total is computed.", "src/checkout/total.ts"),
      edit(
        "The discount is taken in floating point and never rounded.",
        "src/checkout/total.ts",
        "  return coupon ? sum - sum * coupon.rate : sum;",
        "  const discount = Math.round(sum * (coupon?.rate ?? 0));\n  return sum - discount;",
      ),
      run("Now the tests.", "npm test", "Run the unit tests"),
      {
        say: "Fixed. The discount is now rounded to whole cents **before** it is subtracted, so the total matches the invoice. All 53 tests pass.",
      },
    ],
  },
  {
    label: "orders-index",
    branch: "perf/orders",
    task: "Speed up the order history page",
    isRemote: true,
    tokens: 312_000,
    steps: [
      read("I'll see how the page gets its orders.", "src/orders/history.ts"),
      edit(
        "It loads every order that the customer has ever made. I'll page it.",
        "src/orders/history.ts",
        "  return db.orders.where({ customerId }).all();",
        '  return db.orders\n    .where({ customerId })\n    .orderBy("createdAt", "desc")\n    .limit(PAGE_SIZE);',
      ),
      write(
        "The query still scans the whole table. An index on the customer and date removes that.",
        "db/0042_orders_index.sql",
        "CREATE INDEX CONCURRENTLY orders_by_customer\n  ON orders (customer_id, created_at DESC);\n",
      ),
      run(
        "I'll apply it to staging and compare the query plans.",
        "psql $STAGING_URL -f db/0042_orders_index.sql",
        "Apply the migration to staging",
      ),
    ],
  },
  {
    label: "rate-limits",
    branch: "feat/throttle",
    task: "Add rate limiting to the public API",
    tokens: 96_000,
    steps: [
      {
        say: "One decision before I write the middleware.",
        tool: "AskUserQuestion",
        input: { questions: [QUESTION] },
      },
    ],
  },
  {
    label: "session-race",
    branch: "fix/refresh",
    task: "Users get signed out when two tabs refresh at once",
    isRemote: true,
    tokens: 428_000,
    steps: [
      read("Two refreshes may be racing for one token.", "src/auth/session.ts"),
      edit(
        "They are. I'll let the second wait for the first.",
        "src/auth/session.ts",
        "  return store.save(await provider.refresh(session.token));",
        "  return locks.hold(session.id, async () => {\n    const latest = await store.load(session.id);\n    if (latest.expiresAt > Date.now()) return latest;\n    return store.save(await provider.refresh(latest.token));\n  });",
      ),
      run("Checking it with two real tabs.", "npm run test:e2e -- auth", "Run the sign-in tests"),
    ],
  },
  {
    label: "fuzzy-search",
    branch: "feat/typos",
    task: "Make product search tolerate typos",
    isRemote: true,
    tokens: 835_000,
    steps: [
      read("Let me see the present query.", "src/search/query.ts"),
      edit(
        "Trigram similarity handles typos and can use an index.",
        "src/search/query.ts",
        '  return db.products.where("name", "like", text).all();',
        '  return db.products\n    .where(similarity("name", text), ">", 0.3)\n    .orderBy(similarity("name", text), "desc")\n    .limit(50);',
      ),
      run("Now to measure it.", "npm run bench -- search", "Benchmark the search"),
    ],
  },
  {
    label: "dark-mode",
    branch: "feat/theme",
    task: "Add a dark theme to the storefront",
    tokens: 251_000,
    steps: [
      write(
        "First the colours, as tokens.",
        "src/theme/tokens.css",
        lines(
          "ground surface text muted line accent danger success",
          (name) => `:root { --${name}: light-dark(var(--${name}-100), var(--${name}-900)); }`,
        ),
      ),
      { say: "Moving the product cards and the cart over to the new tokens.", holds: true },
    ],
  },
  {
    label: "webhooks",
    branch: "fix/retries",
    task: "Retry failed payment webhooks",
    isRemote: true,
    tokens: 143_000,
    steps: [
      write(
        "Retries need a schedule that backs off.",
        "src/payments/retry.ts",
        "const DELAYS = [1, 5, 30, 120, 720];\n\nexport function nextAttempt(event: WebhookEvent) {\n  const minutes = DELAYS[event.attempts];\n  return minutes && addMinutes(event.failedAt, minutes);\n}\n",
      ),
      { say: "Making the handlers idempotent, so that a retry never charges twice.", holds: true },
    ],
  },
  {
    label: "upgrade-react",
    branch: "react-19",
    task: "Upgrade the admin app to React 19",
    tokens: 567_000,
    steps: [
      write(
        "I'll list what has to change.",
        "docs/react-19.md",
        lines(
          "OrderTable RefundDialog StockChart UserMenu",
          (name) => `- ${name}: replace forwardRef`,
        ),
      ),
      { error: "An image in the conversation exceeds 5 MB" },
    ],
  },
  {
    label: "api-docs",
    branch: "docs/api",
    task: "Document the orders API",
    tokens: 118_000,
    isSeen: true,
    steps: [
      write(
        "Writing the reference from the route handlers.",
        "docs/orders.md",
        lines(
          "list create get cancel refund export",
          (name) => `## orders.${name}\n\nNeeds the orders:${name} scope.\n`,
        ),
      ),
      { say: "All six endpoints are documented in `docs/orders.md`, each with its scope." },
    ],
  },
  {
    label: "review-1482",
    branch: "gift-cards",
    task: "Review the gift card pull request",
    tokens: 74_000,
    isSeen: true,
    steps: [
      {
        say: "Looks good, with one concern: a gift card's balance is read outside the transaction.",
      },
    ],
  },
];
