// The dashboard's figures in docs/performance.md. `scripts/bench page` runs this in the playground.

import { execFile } from "node:child_process";
import { appendFileSync, readdirSync } from "node:fs";
import { promisify } from "node:util";
import { browse, button, janus, live, openFiles, row, sh, tab, type } from "./browser.mjs";
import { HEADING, repeat, report, time, timeEcho } from "./timing.mjs";

/** The time between frames while scrolling 100 pixels in each. */
function scroll(list, by) {
  return list.evaluate(async (element, by) => {
    const stamps = [];
    while (stamps.length < 201) {
      element.scrollBy(0, by);
      stamps.push(await new Promise(requestAnimationFrame));
    }
    return stamps.slice(1).map((stamp, index) => stamp - stamps[index]);
  }, by);
}

janus("agent", "a", "on", "devbox");
janus("harness", "claude", "with", "say first");
for (const label of ["a", "claude"]) janus("wait", label);
sh(
  "a",
  `mkdir wide; (cd wide; seq -f w%g 50000 | xargs touch)
  for n in $(seq 100 599); do mkdir d$n; for m in $(seq 100); do echo "line $n-$m" > d$n/f$n-$m; done; done
  git add .; git -c gc.auto=0 commit -qm many`,
);

await browse(async (open) => {
  const page = await open();
  page.setDefaultTimeout(20_000);
  console.log(HEADING);
  await openFiles(page, "a");
  await row(page, "d100").waitFor();
  report(
    "Open a folder of 100",
    await repeat(10, (n) =>
      time(page, "click", ".tree", `f${109 - n}-1`, () => row(page, `d${109 - n}`).click()),
    ),
  );
  const search = page.getByLabel("Search files");
  for (const [kind, text, hit] of [
    ["Name", (n) => `-${n + 11}`, "/f"],
    ["Content", (n) => `-${n + 11}`, "line"],
    ["Name", (n) => `f${n * 50 + 120}-77`, "-77"],
    ["Content", (n) => `${n * 50 + 120}-77`, "line"],
  ]) {
    await button(page, kind).click();
    const times = await repeat(10, async (n) => {
      await search.fill("");
      await page.waitForTimeout(1500);
      return time(page, "input", ".hits", hit, () => search.fill(text(n)));
    });
    report(
      `First result by ${kind.toLowerCase()}, ${text(0).startsWith("-") ? "500 files match" : "one file matches"}`,
      times,
    );
  }
  await search.fill("");
  await row(page, "d100/f100-1").waitFor();
  await page.getByRole("tree").evaluate((tree) => tree.scrollTo(0, tree.scrollHeight));
  report("Open a folder of 50,000", [
    await time(page, "click", ".tree", "w1", () => row(page, "wide").click()),
  ]);
  report("A frame while scrolling it", await scroll(page.getByRole("tree"), 100));

  sh(
    "a",
    "for n in 1 2 3 4 5; do (echo top-$n; base64 /dev/urandom | head -c 2000000) > d599/big$n; done",
  );
  const openLarge = async (n) => {
    await search.fill(`big${n + 1}`);
    const hit = page.locator(".hits").getByText(`big${n + 1}`);
    return time(page, "click", ".cm-content", `top-${n + 1}`, () => hit.click());
  };
  await button(page, "Name").click();
  report("Open a text file of 2 MB", await repeat(5, openLarge));
  sh("a", "rm d599/big?");

  await button(page, "Files").click();
  await button(page, "Typing").click();
  await live(page, "typing");
  await type(page, "clear; cat > /dev/null");
  const echo = (n) => timeEcho(page, n);
  let number = 1000;
  report("Key to painted echo", await repeat(100, () => echo(number++)));
  sh("a", "git reset -q --hard HEAD~; head -c 100000000 /dev/urandom > big");
  const start = performance.now();
  let isFetching = true;
  promisify(execFile)("janus", ["fetch", "a"]).then(() => {
    isFetching = false;
    report("`fetch` of 100 MB", [performance.now() - start]);
  });
  const during = [];
  while (isFetching) during.push(await echo(number++));
  report("Key to painted echo during it", during);

  janus("agent", "b", "beside", "a");
  janus("send", "b", "seq -f '%080g' 10000; echo other-$((1))");
  janus("wait", "b");
  const visit = (label, text) =>
    time(page, "click", ".xterm-rows", text, () =>
      page.getByRole("navigation").getByText(label, { exact: true }).click(),
    );
  report(
    "Switch tabs",
    await repeat(20, (n) => (n % 2 ? visit("a", `${number - 1}x`) : visit("b", "other-1"))),
  );

  const projects = `${process.env.HOME}/.claude/projects`;
  const record = readdirSync(projects, { recursive: true }).find((name) => name.endsWith(".jsonl"));
  for (let n = 0; n < 10_000; n++) {
    const message = {
      id: `m${n}`,
      content: [{ type: "text", text: `Reply **${n}**:\n\n- one\n- \`two\`` }],
    };
    appendFileSync(
      `${projects}/${record}`,
      `${JSON.stringify({ type: "assistant", uuid: `u${n}`, message })}\n`,
    );
  }
  janus("send", "claude", "say last");
  await page.getByRole("navigation").getByText(tab("claude").label, { exact: true }).click();
  await button(page, "Chat").click();
  await page.getByRole("log").getByText("last", { exact: true }).waitFor();
  report(
    "A frame while scrolling a chat of 10,000 entries",
    await scroll(page.getByRole("log"), -100),
  );
});
