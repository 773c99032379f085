// Modal dialogs that exist only while they are open.

import { html, render } from "lit";

/** Shows a dialog, and resolves with the `value` of the button that closed it, or "". */
export function openDialog(label: string, content: unknown, className = ""): Promise<string> {
  const dialog = Object.assign(document.createElement("dialog"), { className, ariaLabel: label });
  render(content, dialog);
  dialog.addEventListener("click", ({ target }) => {
    if (target === dialog && dialog.getAttribute("closedby") !== "none") dialog.close();
    else if (target instanceof HTMLButtonElement && target.hasAttribute("value")) dialog.close(target.value);
  });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
}

/** Asks before something that cannot be undone. */
export async function confirmed(question: string, consequence: string, action: string): Promise<boolean> {
  const content = html`<div class="sheet">
    <h2>${question}</h2>
    <p class="prose">${consequence}</p>
    <div class="row end">
      <button class="button" value="" autofocus>Cancel</button>
      <button class="button danger" value="yes">${action}</button>
    </div>
  </div>`;
  return (await openDialog(question, content)) === "yes";
}
