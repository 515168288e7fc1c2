// The navigator, the editor, the trash and Changes, in tab a.

import { existsSync } from "node:fs";
import { janus, launch, navigate, openFiles, row, sh, tab, until, visit } from "../browser.mjs";

const has = (path) => existsSync(`${tab("a").cwd}/${path}`);

export async function pressInFiles(desk) {
  sh("a", "echo one > one.txt; echo two > two.txt; mkdir box; echo inner > box/one.txt");
  await openFiles(desk.page, "a");
  await pressInTree(desk);
  await pressInTrash(desk);
  await pressInEditor(desk);
  await pressInChanges(desk);
}

async function pressInTree({ page, dialog, press }) {
  const tool = (name) => page.locator(".file-tools").getByRole("button", { name }).click();
  async function name(action, text) {
    await tool(action);
    await dialog.getByLabel("Name").fill(text);
    await dialog.locator("[type=submit]").click();
    await row(page, text).waitFor();
  }
  await name("New file", "made.txt");
  await name("New folder", "folder");
  await row(page, "made.txt").click();
  await name("Rename", "named.txt");
  await tool("Undo");
  await row(page, "made.txt").waitFor();
  await tool("Redo");
  await row(page, "named.txt").click();
  await tool("Cut");
  await row(page, "folder").click();
  await tool("Paste");
  await until(() => has("folder/named.txt"));

  await row(page, "one.txt").click();
  await tool("Copy");
  await row(page, "box").click();
  for (const choice of ["Cancel", "Replace", "Keep both"]) {
    await tool("Paste");
    await press(choice, dialog);
    if (choice === "Replace") await until(() => sh("a", "cat box/one.txt || true") === "one");
  }
  await until(() => sh("a", "ls box | wc -l") === "2");
  await row(page, "two.txt").click();
  await tool("Delete");
  await until(() => !has("two.txt"));
}

async function pressInTrash({ page, dialog, press, sees }) {
  const item = (path) => page.getByRole("listitem", { name: path, exact: true });
  sh("a", "echo newer > two.txt");
  await press("Trash");
  for (const choice of ["Cancel", "Restore"]) {
    await press("Restore", item("two.txt"));
    await press(choice, item("two.txt").locator("form"));
  }
  await sees("Restored two restored.txt.");
  for (const choice of ["Cancel", "Delete for good"]) {
    await press("Delete for good", item("box/one.txt"));
    await sees("This cannot be undone.");
    await press(choice, item("box/one.txt"));
  }
  await sees("Deleted box/one.txt for good.");
  await press("Close dialog", dialog);
}

async function pressInEditor({ page, dialog, press, sees, reports }) {
  const editor = page.locator(".cm-content:visible").first();
  async function edit(text) {
    await editor.click();
    await page.keyboard.press("Control+Home");
    await page.keyboard.type(text);
  }
  await press("Content");
  await page.getByLabel("Search files").fill("newer");
  await page.locator(".hits button").click();
  await press("Name");
  await page.getByLabel("Search files").fill("");
  await editor.getByText("newer").waitFor();
  await edit("saved ");
  await press("Save");
  await until(() => sh("a", "cat two.txt") === "saved newer");

  await edit("mine ");
  await navigate(page, "Home");
  await press("Copy the text");
  await reports("Copied.");
  await press("Discard");
  await press("Cancel", dialog);
  await press("Open the file");
  await press("Close tab");
  await dialog.getByText("You have unsaved edits in two.txt").waitFor();
  await press("Cancel", dialog);
  sh("a", "echo theirs > two.txt");
  await page.getByRole("button", { name: /^(Save|Keep mine)$/ }).waitFor();
  await editor.press("Control+s");
  await press("Back to editing");
  await page.getByRole("button", { name: /^(Discard|Take theirs)$/ }).click();
  await dialog.locator(".danger").click();
  await sees("theirs");
  await press("Close file");

  // Only a file of this machine can be opened in another program.
  launch("agent", "near");
  await openFiles(page, "near");
  await row(page, "README.md").click();
  await press("Open externally");
  await until(() => existsSync(`${process.env.HOME}/opened`));
  await visit(page, "a");
}

async function pressInChanges({ page, press, reports }) {
  sh("a", "git clean -fdq; seq 3 > README.md");
  await press("Changes");
  const toggle = page.locator(".list-toggle", { hasText: "1 changed file" });
  await toggle.click();
  await toggle.click();
  await page.locator(".changes button[data-index]").click();
  const heading = page.locator(".diff-heading").last();
  await heading.click();
  await heading.click();
  await press("Comment at README.md:1");
  await press("Remove the comment");
  await press("Comment at README.md:2");
  await page.locator(".comment textarea").fill("Why?");
  await press("Move the comment down");
  await press("Move the comment up");
  await press("Send comments");
  await until(() => janus("screen", "a").includes("Why?"));
  await press("Fetch");
  await reports("janus/a");
  await press("Push");
  await reports("local/main");
  await press("Terminal");
}
