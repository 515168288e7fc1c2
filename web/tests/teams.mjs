import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { browse, button, command, janus, shoot, tab, until } from "./browser.mjs";

await browse(async (open) => {
  const page = await open();
  const [sidebar, log] = [page.getByRole("navigation"), page.getByRole("log")];
  const crew = sidebar.getByRole("region", { name: "crew" });
  await command(page, "profile launch crew");
  await button(page, "Close dialog").click();
  await crew.getByText("far", { exact: true }).click();
  await until(() => tab("far").state === "idle" && tab("a").state === "idle");

  await command(page, "acp run echo $((6*7))");
  await button(page, "Allow once").click();
  await log.getByText("done: 42").waitFor();
  await page.getByLabel("Message").fill("hold");
  await page.keyboard.press("Enter");
  await log.getByText("thinking").waitFor();
  await button(page, "Cancel the turn").click();
  await button(page, "Send").waitFor();
  janus("setup", "--driver", "none");
  janus("join", "guest");
  janus("msg", "--from", "guest", "far", "<b>plain</b> text");
  await log.getByText("<b>plain</b> text").waitFor();
  await shoot(page, "acp");

  await sidebar.getByText("guest").click();
  await page.getByLabel("Message").fill("welcome");
  await page.keyboard.press("Enter");
  await log.getByText("welcome").waitFor();
  assert.match(janus("inbox", "guest", "--new"), /welcome/);

  janus("setup", "--driver", "builtin");

  janus("sleep", "far");
  await button(crew, "Wake far").waitFor();
  await sidebar.getByText("Schedules").click();
  await page.getByText("every monday at 09:00").waitFor();
  await shoot(page, "schedules");
  await button(page, "Cancel tidy").click();
  await page.getByText("Nothing is scheduled.").waitFor();
  await button(crew, "Wake far").click();
  await until(() => tab("far").state === "idle");

  janus("send", "a", "exit");
  await until(() => tab("a").state === "offline");
  await button(crew, "Wake a").click();
  await until(() => tab("a").state === "idle");

  await sidebar.getByText("Notifications").click();
  janus("msg", "guest", "again");
  await page.getByText("Has a message.").first().waitFor();
  await command(page, "monitor reviewer far");
  await until(() => janus("monitors").includes("reviewer"));
  janus("send", "far", "echo alarm-$((6*7))");
  await page.getByText("send a touch clicked").waitFor();
  await shoot(page, "suggestion");
  assert(!existsSync("clicked"));
  await button(page, "Run").click();
  await until(() => existsSync("clicked"));
});
