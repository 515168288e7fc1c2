// Requests and the chat, with a real agent CLI in tab real and an ACP agent in tab shell.

import { janus, live, navigate, tab, until, visit } from "../browser.mjs";

export async function pressInChat({ page, dialog, press, sees, reports }) {
  const log = page.getByRole("log");
  async function send(text) {
    await page.getByLabel("Message").fill(text);
    await press("Send", page.locator(".composer"));
  }
  janus("wait", "real");
  await visit(page, "real");
  await press("Chat");
  await send("ask many");
  await page.getByLabel("Red warm").check();
  await press("Submit");
  await log.getByText("done:").waitFor();

  await press("Changes");
  janus("send", "real", "ask two");
  await press("Show the request");
  await press("Blue cold");
  await sees("Which shade? (2 of 2)");
  await page.getByLabel("Or answer in your own words").fill("Pale");
  await press("Answer");
  await log.locator(".markdown", { hasText: "Pale" }).waitFor();

  await send("hold");
  await until(() => tab("real").state === "working" && tab("real").queued === 0);
  await send("say later");
  await press("Clear queue");
  await press("Clear the queue", dialog);
  await until(() => tab("real").queued === 0);
  await press("Interrupt");
  await until(() => tab("real").state === "idle");

  await visit(page, "shell");
  await send("hold");
  await log.getByText("thinking").waitFor();
  await press("Cancel the turn");
  await until(() => !tab("shell").acp.is_in_turn);

  await navigate(page, "Search");
  await page.getByLabel("Search the conversations").fill("Pale");
  await page.locator(".match").first().click();
  await page.locator(".sought").waitFor();

  await navigate(page, "Home");
  janus("send", "a", "ask 1");
  await press("Yes");
  await press("Mark as seen", page.getByRole("article").filter({ hasText: "afinished" }));
  await until(() => !tab("a").unread);
  janus(
    "send",
    "shell",
    String.raw`printf '\033]7501;state=blocked\007'; read -r; printf '\033]7501;state=clear\007'`,
  );
  await press("Answer in the terminal");
  await live(page, "typing");
  await page.keyboard.press("Enter");
  await press("View only");
  await until(() => tab("shell").state === "idle");

  await navigate(page, "Notifications");
  janus("monitor", "reviewer", "shell");
  janus("send", "shell", "echo alarm-$((6*7))");
  await sees("send a touch clicked");
  await press("Run");
  await reports("delivered");
  janus("close", "real");
}
