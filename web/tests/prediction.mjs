// Tab a is a shell behind a slow link. While ssh stands still, whatever shows is a guess.

import { browse, button, janus, live, ownProcess, shows, until } from "./browser.mjs";

await browse(async (open) => {
  const page = await open(janus("url", "a"));
  await live(page, "viewing");
  await button(page, "Typing").click();
  await live(page, "typing");
  const ssh = ownProcess("/usr/bin/ssh");
  const guess = page.locator(".xterm-rows", { hasText: "q7zk" });

  // A guess is rightly withheld if a busy machine was slow to echo, so this begins anew if need be.
  await until(async () => {
    await page.keyboard.press("Control+u");
    await page.locator(".xterm-rows", { hasText: "q7z" }).waitFor({ state: "detached" });
    for (const text of ["q", "q7", "q7z"]) {
      await page.keyboard.press(text.at(-1));
      await shows(page, text);
    }
    janus("wait", "a", "--text", "q7z");
    process.kill(ssh, "SIGSTOP");
    await page.keyboard.press("k");
    const isShown = await guess.waitFor({ timeout: 2000 }).then(
      () => true,
      () => false,
    );
    process.kill(ssh, "SIGCONT");
    janus("wait", "a", "--text", "q7zk");
    return isShown;
  });
});
