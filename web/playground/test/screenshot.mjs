// Writes the README's picture of the built site: node web/playground/test/screenshot.mjs FILE

import { Typist } from "../../terminal/test/typist.mjs";
import { launch, patience, serveFiles } from "../../test/browser.mjs";
import { desktop, sees, User } from "./user.mjs";

const server = await serveFiles();
const browser = await launch();
try {
  const user = new User(await browser.newPage(desktop));
  const { page } = user;
  const typist = new Typist(page);
  const enter = (command, output) => typist.enter(command).then(() => typist.sees(output));
  page.setDefaultTimeout(patience);
  await page.goto(`${server.url}#/kinds/apps/v1/Deployment/objects/default/shop`);
  await user.press("Terminal");
  await typist.clear();
  await enter("kubectl create deployment shop --image=nginx:1.29", /created\n~ \$$/);
  await enter("kubectl scale deployment shop --replicas=3", /scaled\n~ \$$/);
  await sees(user.main, "3/3 ready");
  await enter("kubectl get pods", /Running.*\n~ \$$/);
  await page.locator("kp-requests").getByRole("button", { name: "POST" }).click();
  await sees(user.body, "Deployment");
  await typist.input.focus();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: process.argv[2] });
} finally {
  await browser.close();
  await server.close();
}
