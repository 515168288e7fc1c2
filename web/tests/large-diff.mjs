import assert from "node:assert/strict";
import { browse, button, DESKTOP, sh, shoot, until } from "./browser.mjs";
import { openChanges } from "./reviewing.mjs";

// The limit of 2 MiB falls in the middle of the last file's lines.
sh(
  "a",
  `mkdir many; for n in $(seq 1000 2999); do echo "let n = $n;" > many/$n.rs; done
  for name in x y z; do seq -f "let $name = %g; // and some words that make the line longer" 13000 > $name.rs; done`,
);

await browse(async (open) => {
  const answers = [];
  const page = await openChanges(open, "a", DESKTOP, (context) =>
    context.on("page", (page) =>
      page.on("websocket", (socket) =>
        socket.on("framereceived", ({ payload }) => {
          if (payload.includes('"type":"files"')) answers.push(payload.length);
        }),
      ),
    ),
  );
  const diff = page.getByRole("region", { name: "Changed lines" });
  await page.getByText("Only the first 2 MiB are shown.").waitFor();
  await button(page, "2,003 changed files").waitFor();
  const files = page.getByRole("region", { name: "Changed files" });
  await files.evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await files.getByRole("button", { name: /^z\.rs/ }).click();
  await diff.getByRole("button", { name: /^z\.rs.*Only its start/, expanded: false }).click();
  const line = diff.locator(".diff-line", { hasText: "let z = 1;" });
  await until(async () => (await line.boundingBox()).y < page.viewportSize().height - 20);
  assert((await page.locator(".diff-row, .changed-files button").count()) < 200);
  await shoot(page, "large-diff");

  // The page keeps asking, but the same diff does not cross the link again.
  await until(() => answers.length > 1);
  assert(answers[0] > 2 << 20 && answers[1] < 200, `${answers}`);

  // What is in sight stays there when the agent changes a file further up.
  await line.evaluate((element) => element.scrollIntoView({ block: "center" }));
  const { y } = await line.boundingBox();
  sh("a", "seq 77 > many/1000.rs; touch many/0.rs");
  await button(page, "2,004 changed files").waitFor();
  assert(Math.abs((await line.boundingBox()).y - y) <= 2);
});
