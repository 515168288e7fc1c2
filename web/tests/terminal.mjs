import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { browse, button, janus, live, ownProcess, shows, tab, type, until } from "./browser.mjs";

await browse(async (open) => {
  janus(
    "send",
    "a",
    "echo needle-$((6*7)); seq 300; printf '\\033[38;2;1;2;250mblue\\033[0m http://127.0.0.1:9/doc\\n'",
  );
  const page = await open(janus("url", "a"));
  const clipboard = () => page.evaluate(() => navigator.clipboard.readText());
  const rows = page.locator(".xterm-rows");
  async function pointAt(text) {
    const { x, y, height } = await rows.locator("span", { hasText: text }).last().boundingBox();
    return [x + 15, y + height / 2];
  }
  await live(page, "viewing");
  await shows(page, "299");
  const blue = rows.getByText("blue", { exact: true });
  // A row that is drawn again meanwhile has no style.
  const colour = () => blue.evaluate((span) => getComputedStyle(span).color);
  await until(async () => (await colour()) === "rgb(1, 2, 250)");

  janus("send", "a", String.raw`printf '👩‍💻⚠️x\033[5Gjoined-%s\n' 42`);
  await shows(page, "👩‍💻⚠️joined-42");

  await page.evaluate(() => {
    window.open = (address) => Object.assign(window, { opened: address });
  });
  await page.mouse.move(...(await pointAt("127.0.0.1:9/doc")));
  await page.locator(".xterm-cursor-pointer").waitFor();
  await page.mouse.down();
  await page.mouse.up();
  assert.equal(await page.evaluate(() => window.opened), "http://127.0.0.1:9/doc");

  await until(async () => {
    await page.keyboard.type("unwanted");
    return page.getByText("View only. Switch to Typing").isVisible();
  });
  await page.keyboard.press("Alt+Shift+F");
  await page.keyboard.type("needle-42");
  await shows(page, "needle-42");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+c");
  await until(async () => (await clipboard()) === "needle-42");

  await button(page, "Typing").click();
  await live(page, "typing");
  await page.keyboard.type("echo ");
  await page.keyboard.press("Control+Shift+v");
  await page.keyboard.type("-$((1+1))");
  await page.keyboard.press("Shift+Enter");
  await shows(page, "needle-42-2");
  assert.doesNotMatch(janus("screen", "a"), /unwanted|13;2u/);

  /** Returns the next bytes that reach a program which has set these modes. */
  async function hear(on, off, count, act) {
    await type(
      page,
      `clear; stty raw -echo; printf '${on}ready-%s' ${count}; head -c ${count} > ~/heard; printf '${off}'; stty sane; echo over-$((${count}))`,
    );
    await shows(page, `ready-${count}`);
    await act();
    await shows(page, `over-${count}`);
    return readFileSync(`${tab("a").cwd}.home/heard`, "utf8");
  }
  const keys = await hear("\\033[>1u", "\\033[<u", 8, async () => {
    await page.keyboard.press("Shift+Enter");
    await page.keyboard.press("x");
  });
  assert.equal(keys, "\x1b[13;2ux");
  const click = await hear("\\033[?1000h\\033[?1006h", "\\033[?1000l", 18, async () =>
    page.mouse.click(...(await pointAt("ready-"))),
  );
  assert.equal(click, "\x1b[<0;2;1M\x1b[<0;2;1m");

  const long = "a line of a long paste\n".repeat(50_000);
  // Judged by a file: Linux may write the paste's last echoes after whatever the program prints.
  await type(page, `clear; : > ~/pasted; echo pasting-$((6)); head -c ${long.length} > ~/pasted`);
  await shows(page, "pasting-6");
  await page.evaluate((text) => navigator.clipboard.writeText(text), long);
  await page.keyboard.press("Control+Shift+v");
  await shows(page, "a line of");
  const pasted = `${tab("a").cwd}.home/pasted`;
  await until(() => readFileSync(pasted, "utf8") === long);

  const osc52 = (data) => `\\033]52;c;${data}\\007`;
  await type(
    page,
    `printf '\\033[?1049h${osc52(Buffer.from("größe").toString("base64"))}${osc52("")}${osc52("?")}\\033[?1049l'; echo copied-$((3))`,
  );
  await shows(page, "copied-3");
  await until(async () => (await clipboard()) === "größe");
  await page.evaluate(() => navigator.clipboard.writeText("mine"));
  await page.reload();
  await button(page, "Typing").click();
  await live(page, "typing");
  await shows(page, "copied-3");
  assert.equal(await clipboard(), "mine");

  const image = randomBytes(300_000);
  await page.keyboard.type("clear; echo ");
  for (const [index, how] of ["paste", "drop"].entries()) {
    await page.locator(".xterm-helper-textarea").evaluate(
      (target, [how, base64]) => {
        const data = new DataTransfer();
        data.items.add(
          new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], "a.png", {
            type: "image/png",
          }),
        );
        const options = {
          clipboardData: data,
          dataTransfer: data,
          bubbles: true,
          cancelable: true,
        };
        target.dispatchEvent(
          how === "paste" ? new ClipboardEvent(how, options) : new DragEvent(how, options),
        );
      },
      [how, image.toString("base64")],
    );
    await until(() => janus("screen", "a").replaceAll("\n", "").split(".png").length === index + 2);
  }
  await type(page, "> ~/paths; echo stored-$((4))");
  await shows(page, "stored-4");
  const home = tab("a").cwd.split("/.janus/")[0];
  const paths = readFileSync(`${tab("a").cwd}.home/paths`, "utf8")
    .trim()
    .split(" ");
  assert.equal(paths.length, 2);
  for (const path of paths) assert(path.startsWith(home) && readFileSync(path).equals(image));
  assert.equal(
    execFileSync("git", ["-C", tab("a").cwd, "status", "--porcelain", "--ignored"]).length,
    0,
  );

  process.kill(ownProcess("hub-serve"));
  await page.getByText("Reconnecting to Janus").waitFor();
  await page.keyboard.type("stale");
  janus("list");
  await live(page, "typing");
  await until(() => tab("a").state === "idle");
  await shows(page, "stored-4");
  await type(page, "echo back-$((5))");
  await shows(page, "back-5");
  assert.doesNotMatch(janus("screen", "a"), /stale/);

  await type(page, "seq -f 'row-%g-of-many' 9000; echo listed-$((6))");
  await shows(page, "listed-6");
  await page.reload();
  await shows(page, "listed-6");
  const find = page.getByLabel("Find in the terminal");
  await until(async () => {
    await find.fill("");
    await find.fill("row-1-of-many");
    return (await find.getAttribute("aria-invalid")) === "false";
  });
  await shows(page, "row-2-of-many");

  // Out of sight, a page gets no frames, and must take the scrollback all the same.
  await page.addInitScript(() => {
    window.requestAnimationFrame = () => 0;
  });
  let taken = 0;
  page.on("websocket", (socket) =>
    socket.on("framesent", ({ payload }) => {
      taken += Number(/"bytes":(\d+)/.exec(payload)?.[1] ?? 0);
    }),
  );
  await page.reload();
  await until(() => taken > 9000 * "row-1-of-many".length);

  janus("close", "a");
  assert(!existsSync(paths[0]));
});
