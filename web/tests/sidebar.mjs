import { browse, button, janus, live, shoot, until } from "./browser.mjs";

await browse(async (open) => {
  for (let number = 1; number <= 40; number++) janus("agent", `tab-${number}`);
  const page = await open(janus("url"), { viewport: { width: 1100, height: 400 } });
  const last = page.getByRole("navigation").getByText("tab-40", { exact: true });
  const isDrawn = () =>
    last.evaluate((name) => name.checkVisibility({ contentVisibilityAuto: true }));
  await until(async () => !(await isDrawn()));
  await last.click();
  await live(page, "viewing");
  await until(isDrawn);

  const pulses = () =>
    page.locator(".dot").evaluateAll((dots) => dots.some((dot) => dot.getAnimations().length));
  janus("send", "tab-40", "cat");
  await until(pulses);
  await page.keyboard.press("Shift+Tab");
  await shoot(page, "sidebar");
  await button(page, "Typing").click();
  await until(async () => !(await pulses()));
  await button(page, "View only").click();
  await until(pulses);
  await page.emulateMedia({ reducedMotion: "reduce" });
  await until(async () => !(await pulses()));
});
