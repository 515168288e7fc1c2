import { defineConfig } from "vite";

// The bundle is committed, so its names are fixed. It is served under a link's own path.
export default defineConfig({
  base: "./",
  build: {
    outDir: "../crates/hub/bundle",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 2500,
    license: { fileName: "licenses.md" },
    rolldownOptions: {
      checks: { moduleLevelDirective: false },
      output: {
        entryFileNames: "[name].js",
        chunkFileNames: "[name].js",
        assetFileNames: "[name][extname]",
      },
    },
  },
});
