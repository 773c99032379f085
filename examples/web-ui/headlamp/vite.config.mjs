// Builds index.html into build/. It runs in a copy of this folder, where Headlamp's package has brought Vite along.

import { viteStaticCopy } from "vite-plugin-static-copy";
import svgr from "vite-plugin-svgr";

export default {
  plugins: [svgr(), viteStaticCopy({ targets: [{ src: "node_modules/monaco-editor/min/vs", dest: "." }] })],
  resolve: { alias: { path: "path-browserify" } },
  esbuild: { jsx: "automatic" },
  build: {
    outDir: "build",
    target: "es2022",
    reportCompressedSize: false,
    // Headlamp imports its translations by a computed path, which Vite would not follow inside a package.
    dynamicImportVarsOptions: { include: "**/headlamp-plugin/lib/i18n/config.js", exclude: [] },
  },
};
