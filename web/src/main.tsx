import "@fontsource-variable/instrument-sans";
import "@fontsource-variable/jetbrains-mono";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { queryClient } from "./api/cache";
import { openLinkedRequest } from "./approvals/ApprovalPage";
import { applyTheme, storedTheme } from "./lib/theme";
import { installServiceWorker } from "./notifications/registration";
import { App } from "./shell/App";

applyTheme(storedTheme());
installServiceWorker();
openLinkedRequest();

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <App />
    </QueryClientProvider>
  </StrictMode>,
);
