// The page of the reader's own controller: the editor, and what the code can call.

import { html } from "lit";
import { linkTo } from "../state/route.ts";
import "./own-controller.ts";
import { prose } from "./parts.ts";
import { View } from "./view.ts";

const reference = {
  "controller({ name, for, owns, reconcile })":
    "Call it once. A kind is `{ apiVersion, kind }`. `name` is the field manager and the user agent.",
  "reconcile({ namespace, name })":
    "Runs for each object of `for`, and again when that or an object which it owns changes. Throw to be retried with back-off, or return `{ requeueAfter: milliseconds }`.",
  "client.get(kind, { namespace, name })": "Reads from the server. There is no cache.",
  "client.list(kind, options)": "Gives an array. The options are `namespace`, `labelSelector` and `fieldSelector`.",
  "client.create(object), update(object), updateStatus(object), delete(object)":
    "Each gives the server's answer. A refusal throws an error with `code`, `reason` and `message`.",
  "client.patch(object, patch, { type })": "The type is `merge`, unless you choose `json` or `strategic`.",
  "client.apply(object, { force })": 'Server-side apply. This and `patch` also take `subresource: "status"`.',
  "ownerReference(owner)": "An item for `ownerReferences`, by which `owns` finds the owner.",
  ignoreNotFound: "For `.catch()`. It turns a 404 into `undefined`.",
};

class OwnControllerPage extends View {
  protected override render() {
    return html`<h1>Your controller</h1>
      <p class="prose">Write a reconcile function in JavaScript. It runs against this cluster, and reaches nothing else. <a href=${linkTo("tours", "controller")}>The tour</a> builds one step by step.</p>
      <kp-own-controller></kp-own-controller>
      <h2>What the code can call</h2>
      <dl class="calls">
        ${Object.entries(reference).map(([call, text]) => html`<dt><code>${call}</code></dt><dd>${prose(text)}</dd>`)}
      </dl>`;
  }
}

customElements.define("kp-own-controller-page", OwnControllerPage);
