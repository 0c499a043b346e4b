import { type ComponentProps, lazy, Suspense } from "react";
import { Loading } from "../ui/States";

const TerminalView = lazy(() => import("../terminal/TerminalView"));

/** The terminal's code is most of the portal's, so it loads only when one is shown. */
export function LazyTerminal(props: ComponentProps<typeof TerminalView>) {
  const placeholder = (
    <div className="terminal-placeholder always-dark" data-awaits-keys>
      <Loading />
    </div>
  );
  return (
    <Suspense fallback={placeholder}>
      <TerminalView {...props} />
    </Suspense>
  );
}
