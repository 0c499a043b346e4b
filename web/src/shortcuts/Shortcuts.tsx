import "./shortcuts.css";
import { useRef } from "react";
import { useLocation } from "wouter";
import { currentState } from "../live/store";
import { needsAnswer, pathOf, queueOf } from "../queue/order";
import { DialogButton } from "../ui/Dialog";
import { Help } from "./Help";
import { useShortcuts } from "./useShortcuts";

/** No single key decides a request: these only lead to the control that does. */
function focusInCard(control: string) {
  const card = document.activeElement?.closest(".card") ?? document.querySelector(".card");
  card?.querySelector<HTMLElement>(`.decision > ${control}`)?.focus();
}

/** The shortcuts of every page, and the button that lists them. */
export function Shortcuts() {
  const [path, navigate] = useLocation();
  const help = useRef<HTMLButtonElement>(null);
  useShortcuts({
    "g q": () => navigate("/"),
    "g t": () => navigate("/terminals"),
    "g p": () => navigate("/projects"),
    "g u": () => navigate("/usage"),
    "g s": () => navigate("/settings"),
    n: () => navigate("/instances/new"),
    w() {
      const { instances = [], pending = [] } = currentState() ?? {};
      const paths = queueOf(instances, pending).filter(needsAnswer).map(pathOf);
      navigate(paths.find((waiting) => waiting !== path) ?? "/");
    },
    a: () => focusInCard(".button-primary"),
    d: () => focusInCard(".input"),
    "?": () => help.current?.click(),
  });
  return (
    <DialogButton
      ref={help}
      tone="quiet"
      icon="keyboard"
      className="button-icon desk-only"
      aria-label="Keyboard shortcuts"
      title="Keyboard shortcuts"
      content={(close) => <Help close={close} />}
    />
  );
}
