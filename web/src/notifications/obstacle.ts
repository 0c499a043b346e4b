import { hasTouchScreen, isApple } from "../lib/device";
import { registration } from "./registration";

const TRUSTED = "An admin can get a certificate with `tls.acme`, or serve AgentWire through a proxy that has one.";
const NTFY = "ntfy, below, works without it.";

/** Why this browser cannot have push, and what to do about it. Null if it can. */
export async function findObstacle(): Promise<string | null> {
  if (!isSecureContext) return `Browsers allow push only over HTTPS, and this page came over HTTP. ${TRUSTED} ${NTFY}`;
  if (!("serviceWorker" in navigator && "PushManager" in window && "Notification" in window)) {
    return isApple() && hasTouchScreen() && !matchMedia("(display-mode: standalone)").matches
      ? "On an iPhone or iPad, push works only from the Home Screen. Tap Share, then Add to Home Screen, and open AgentWire from there. It needs iOS 16.4 or later."
      : `This browser has no push, or not in a private window or inside another app. ${NTFY}`;
  }
  try {
    await registration();
  } catch (error) {
    const { message } = error as Error;
    return /ssl|certificate/i.test(message)
      ? `This browser does not trust the server’s certificate. Accepting the warning opens the pages, but not push. ${TRUSTED} ${NTFY}`
      : `The browser refused the part of AgentWire that receives push. An untrusted certificate or blocked site data can cause this. It said: ${message}`;
  }
  return Notification.permission === "denied"
    ? "Notifications are blocked for this site. Allow them in the browser’s or the phone’s settings, then come back. A private window always blocks them."
    : null;
}
