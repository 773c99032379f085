// Writes the README's picture of the built site: node web/playground/test/screenshot.mjs FILE

import { launch, patience, serveFiles } from "../../test/browser.mjs";
import { desktop, sees, User } from "./user.mjs";

const server = await serveFiles();
const browser = await launch();
try {
  const user = new User(await browser.newPage(desktop));
  user.page.setDefaultTimeout(patience);
  await user.page.goto(`${server.url}#/kinds/apps/v1/Deployment`);
  await user.press("Try: Create");
  await user.send();
  await user.answer.getByRole("link", { name: "Open the object" }).click();
  await sees(user.main, "2/2 ready");
  await user.tryOperation(user.main.getByRole("button", { name: "Patch" }));
  await user.type(user.body, "spec:\n  replicas: 3");
  await user.send();
  await sees(user.main, "3/3 ready");
  await user.page.mouse.move(0, 0);
  await user.page.screenshot({ path: process.argv[2] });
} finally {
  await browser.close();
  await server.close();
}
