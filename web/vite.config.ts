import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";

/** The entry is small and imports the portal itself, which should not wait a round trip to be asked for. */
const preloadMain: Plugin = {
  name: "preload-main",
  transformIndexHtml(_, { bundle = {} }) {
    const main = Object.values(bundle).find(
      (file) => file.type === "chunk" && file.moduleIds.some((id) => id.endsWith("/main.tsx")),
    );
    if (main?.type !== "chunk") return [];
    const link = (rel: string) => (file: string) => ({
      tag: "link",
      attrs: { rel, crossorigin: true, href: `./${file}` },
      injectTo: "head" as const,
    });
    const styles = [...(main.viteMetadata?.importedCss ?? [])];
    return [...[main.fileName, ...main.imports].map(link("modulepreload")), ...styles.map(link("stylesheet"))];
  },
};

export default defineConfig({
  // Assets resolve against <base>, which the server rewrites when it runs under a sub-path.
  base: "./",
  plugins: [react(), preloadMain],
  build: {
    // The content security policy refuses fonts in data: URLs.
    assetsInlineLimit: 0,
    // The bundled libraries and fonts ask that their notices go with them.
    license: { fileName: "licenses.txt" },
    // xterm.js alone is near the default, and only the instance page loads it.
    chunkSizeWarningLimit: 600,
  },
  // The service worker covers the directory that it is in, and a browser looks for a new one under the same name.
  worker: { rolldownOptions: { output: { entryFileNames: "[name].js" } } },
  server: { proxy: { "/api": { target: "http://127.0.0.1:8765", ws: true } } },
});
