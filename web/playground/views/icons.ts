// Line icons on a grid of 16.

import { html } from "lit";

const paths = {
  pen: "M8 1.5l4.2 6-2 6.5H5.8l-2-6.5zM8 2v6.5",
  search: "M7 12A5 5 0 107 2a5 5 0 000 10zM11 11l3 3",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  close: "M4 4l8 8M12 4l-8 8",
  play: "M5 3.2v9.6L12.5 8z",
  check: "M3 8.5l3.2 3.2L13 4.8",
  share: "M6.5 9.5l3-3M7 4.5l1.2-1.2a3.2 3.2 0 014.5 4.5L11.5 9M9 11.5l-1.2 1.2a3.2 3.2 0 01-4.5-4.5L4.5 7",
  upload: "M8 10.5v-8M4.8 5.5L8 2.3l3.2 3.2M2.5 10.5v3h11v-3",
  theme: "M8 14A6 6 0 108 2a6 6 0 000 12zM8 2v12M8 5.5l3-2.5M8 9l5-4.2M8 12.5l6-5",
  home: "M2.5 7L8 2.5 13.5 7v6.5h-11zM8 13.5v-3",
  tour: "M3.5 14V2.5M3.5 3h9l-2 3 2 3h-9",
  cluster: "M8 1.8l5.5 3v6.4L8 14.2l-5.5-3V4.8zM2.5 4.8L8 8l5.5-3.2M8 8v6.2",
  terminal: "M2.5 4l4 4-4 4M8.5 12.5h5",
  loop: "M13.5 8a5.5 5.5 0 11-1.9-4.2M12 1.5v2.7H9.3",
  clock: "M8 14A6 6 0 108 2a6 6 0 000 12zM8 4.8V8l2.2 1.5",
  arrow: "M3 8h10M9 4l4 4-4 4",
};

export type Icon = keyof typeof paths;

export const icon = (name: Icon) =>
  html`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${paths[name]}></path></svg>`;
