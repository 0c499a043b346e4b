import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  // Assets resolve against <base>, which the server rewrites when it runs under a sub-path.
  base: "./",
  plugins: [react()],
  build: {
    // The content security policy refuses fonts in data: URLs.
    assetsInlineLimit: 0,
    // xterm.js alone is near the default, and only the instance page loads it.
    chunkSizeWarningLimit: 600,
  },
  // The service worker covers the directory that it is in, and a browser looks for a new one under the same name.
  worker: { rolldownOptions: { output: { entryFileNames: "[name].js" } } },
  server: { proxy: { "/api": { target: "http://127.0.0.1:8765", ws: true } } },
});
