// Some of Headlamp's libraries are written for Node. These two packages are the browser's copies of what they use.

import { Buffer } from "buffer/index.js";
import process from "process/browser.js";

Object.assign(window, { global: window, Buffer, process });
