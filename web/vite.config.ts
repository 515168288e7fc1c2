import { defineConfig } from "vite";
import { nameButtons } from "./buttons.mjs";

// The bundle is committed, so its names are fixed. It is served under a link's own path.
export default defineConfig({
  base: "./",
  plugins: [nameButtons],
  build: {
    outDir: "../crates/hub/bundle",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 2500,
    license: { fileName: "licenses.md" },
    rolldownOptions: {
      input: { index: "index.html", "service-worker": "worker/service-worker.ts" },
      checks: { moduleLevelDirective: false },
      output: {
        entryFileNames: "[name].js",
        chunkFileNames: "[name].js",
        assetFileNames: "[name][extname]",
      },
    },
  },
});
