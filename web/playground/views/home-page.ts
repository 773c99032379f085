// The first page: one click to a first request, and the tours.

import { html, nothing } from "lit";
import { counted } from "../formats/text.ts";
import type { Draft } from "../request/draft.ts";
import { session, workbench } from "../state/app.ts";
import { linkTo } from "../state/route.ts";
import { cards } from "../tours/cards.ts";
import { openTerminal } from "./dock.ts";
import { icon } from "./icons.ts";
import { codeBlock } from "./parts.ts";
import { openSearch } from "./search.ts";

// The generated name lets it succeed however often it is sent.
const firstRequest: Draft = {
  method: "POST",
  path: "/api/v1/namespaces/default/pods",
  headers: {},
  body: `apiVersion: v1
kind: Pod
metadata:
  generateName: hello-
spec:
  containers:
    - name: web
      image: nginx:1.29
`,
};

function sendFirstRequest(): void {
  workbench.show(true);
  workbench.send(firstRequest);
}

const plainFetch = () => html`<h2>Or use plain fetch</h2>
  <p class="prose">A service worker answers this page's requests, so this works in the browser's developer console. Workloads are simulated: no image is ever run.</p>
  ${codeBlock("A call of fetch", 'await (await fetch("/api/v1/namespaces")).json()', false)}`;

export const homePage = () => html`
  <div class="hero">
    <h1>The Kubernetes API,<br>running in this tab.</h1>
    <p>Look up any field, send real requests or run kubectl, and see what the server did with them. There is nothing to install, and
      nothing leaves your browser.</p>
    <div class="row">
      <button class="button primary large" @click=${sendFirstRequest}>${icon("play")}Create a Pod</button>
      <button class="button large" @click=${openTerminal}>${icon("terminal")}Run kubectl</button>
      <button class="button large" @click=${openSearch}>${icon("search")}Find a kind or field</button>
    </div>
  </div>
  <h2>Guided tours</h2>
  <div class="cards">
    ${cards.map(
      (tour) => html`<a class="card" href=${linkTo("tours", tour.id)}>
        <strong>${tour.title}</strong>
        <span>${tour.summary}</span>
        <small>${counted(tour.length, "step")}${icon("arrow")}</small>
      </a>`,
    )}
  </div>
  <h2>Bring your own</h2>
  <p class="prose">Drop manifests anywhere on this page, or <a href=${linkTo("import")}>paste them</a>. A CustomResourceDefinition gets a reference, samples and completion, as a built-in kind does. Drop a chart's folder to install it with Helm.</p>
  ${session.isPrivate ? nothing : plainFetch()}
`;
