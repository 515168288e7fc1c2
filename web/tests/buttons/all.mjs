// Presses every button and menu item, on tabs of the devbox, and checks what each press does.
//
// The build names each button after its place in web/src. This fails if one there was not pressed,
// so a new button needs a press in one of the parts below.

import assert from "node:assert/strict";
import { listButtons } from "../../buttons.mjs";
import { browse, button, DESKTOP, janus, launch } from "../browser.mjs";
import { offerSubscription, startService } from "../pushes.mjs";
import { pressInChat } from "./chat.mjs";
import { pressInFiles } from "./files.mjs";
import { pressOnPages } from "./pages.mjs";
import { pressOnPhone } from "./phone.mjs";
import { pressOnTab } from "./tab.mjs";
import { pressInTrouble } from "./trouble.mjs";

const pressed = new Set();
/** One place in the source makes each row of choices, and every choice counts by itself. */
const choices = new Set();

/** Runs in the page. */
function reportPresses() {
  const labelOf = (element) =>
    `${element.dataset.button} ${element.ariaLabel ?? element.textContent}`;
  const report = ({ target }) => {
    const own = target.closest("[data-button]");
    if (!own) return;
    const row = own.closest(".switch, .file-tools, .phone-keys")?.querySelectorAll("button") ?? [];
    window.notePress([own.dataset.button, labelOf(own)], [...row].map(labelOf));
  };
  addEventListener("click", report, { capture: true });
}

const service = await startService();

async function prepare(context) {
  await context.exposeFunction("notePress", (names, row) => {
    for (const name of names) pressed.add(name);
    for (const name of row) choices.add(name);
  });
  await context.addInitScript(reportPresses);
  await offerSubscription(context, `${service.address}/push`);
}

await browse(async (open) => {
  async function openPage(link = janus("url"), device = DESKTOP) {
    const page = await open(link, device, prepare);
    const dialog = page.getByRole("dialog");
    const press = (name, within = page) => button(within, name).click();
    const sees = (text) => page.getByText(text).first().waitFor();
    /** Waits for a command's report, which is a toast or a dialog, and closes it. */
    async function reports(text) {
      const report = dialog.or(page.getByRole("alert")).filter({ hasText: text });
      await report.getByRole("button", { name: /^(Dismiss|Close dialog)$/ }).click();
    }
    return { page, dialog, press, sees, reports, openPage, service };
  }
  const desk = await openPage(`${janus("url")}/tab/taken`);
  await desk.press("Take it back");
  await desk.reports("Adopted taken");
  janus("close", "taken");

  await desk.press("Or use the form");
  await desk.page.getByRole("combobox", { name: "Agent" }).selectOption("stand-in");
  await desk.page.getByLabel("Machine", { exact: true }).fill("devbox");
  await desk.page.getByLabel("Label").fill("a");
  await desk.press("Launch");
  await desk.dialog.waitFor({ state: "detached" });
  janus("wait", "a");
  launch("agent", "shell", "beside", "a");
  janus("harness", "opencode", "as", "real", "beside", "a", "-d");

  const parts = [pressInFiles, pressInChat, pressOnTab, pressOnPhone, pressOnPages, pressInTrouble];
  for (const part of parts) await part(desk);
});

const missed = listButtons()
  .filter(({ name }) => !pressed.has(name))
  .map(({ name, line }) => `web/src/${name.split("#")[0]}:${line}`);
const missedChoices = [...choices].filter((name) => !pressed.has(name));
assert.deepEqual([...missed, ...missedChoices], [], "no test presses these buttons");
