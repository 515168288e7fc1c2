import assert from "node:assert/strict";
import {
  browse,
  button,
  janus,
  live,
  PHONE,
  shoot,
  shows,
  size,
  tab,
  type,
  until,
} from "./browser.mjs";

await browse(async (open) => {
  const first = size("a");
  const desk = await open(janus("url", "a"));
  await button(desk, "Typing").click();
  await until(() => size("a") !== first);
  await live(desk, "typing");
  await type(desk, "seq 100; echo desk-$((1))");
  await shows(desk, "desk-1");
  const wide = size("a");

  const phone = await open(janus("url"), PHONE);
  await button(phone, "Tabs").tap();
  await shoot(phone, "phone-tabs");
  await phone.getByRole("navigation").getByText("a", { exact: true }).tap();
  await shows(phone, "desk-1");
  assert.equal(size("a"), wide);

  await button(phone, "Typing").tap();
  await live(phone, "typing");
  await until(() => size("a") !== wide);
  await shoot(phone, "phone-typing");
  await phone.setViewportSize({ width: 390, height: 450 });
  await type(phone, "clear; seq 50; cat -v");
  await until(() => tab("a").state === "working");
  for (const name of ["Esc", "Tab", "↑", "←"]) await button(phone, name).tap();
  await phone.keyboard.press("Enter");
  await until(() => /\^\[\s+\^\[\[A\^\[\[D/.test(janus("screen", "a")));
  await button(phone, "Ctrl").tap();
  await phone.keyboard.type("c");
  await until(() => tab("a").state === "idle");
  await shows(phone, "^C");
  const keys = await phone.locator(".phone-keys").boundingBox();
  assert(keys.y + keys.height <= 450);
  await until(async () => {
    // Each redraw replaces the cursor's element, which then has no box.
    const cursor = await phone.locator(".xterm-cursor").boundingBox();
    return cursor && cursor.y > 0 && cursor.y + cursor.height <= keys.y;
  });
  assert.equal(await phone.evaluate(() => document.documentElement.scrollWidth), 390);
  await shoot(phone, "phone-keyboard");

  await button(phone, "View only").tap();
  await until(() => size("a") === wide);
  await desk.keyboard.press("Alt+Shift+Y");
  await live(desk, "viewing");
  await button(phone, "Typing").tap();
  await until(() => size("a") !== wide);
  await phone.close();
  await until(() => size("a") === wide);
});
