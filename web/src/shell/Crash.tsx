import { Component, type ReactNode } from "react";
import { Button } from "../ui/Button";
import { Blank } from "../ui/States";

/** Mostly catches a page whose code did not arrive: the link is down, or the server was upgraded. */
export class Crash extends Component<{ children: ReactNode }, { failed: boolean }> {
  state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  componentDidCatch() {
    // A browser remembers a script that failed to load, so only a reload tries again.
    if (!navigator.onLine) addEventListener("online", () => location.reload(), { once: true });
  }

  render() {
    if (!this.state.failed) return this.props.children;
    return (
      <div role="alert">
        <Blank title="This page didn’t load" action={<Button onClick={() => location.reload()}>Reload</Button>}>
          You may be offline, or the server may have been upgraded. Your agents are not affected.
        </Blank>
      </div>
    );
  }
}
