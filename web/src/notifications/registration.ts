import workerUrl from "../worker/service-worker?worker&url";

let registering: Promise<ServiceWorkerRegistration> | undefined;

/** Rejects with a `SecurityError` if the browser does not trust the certificate. A failure is not remembered. */
export function registration(): Promise<ServiceWorkerRegistration> {
  registering ??= navigator.serviceWorker
    .register(workerUrl)
    .then(activated)
    .catch((error) => {
      registering = undefined;
      throw error;
    });
  return registering;
}

/** Not `serviceWorker.ready`, which never comes on a page opened at the sub-path without its last slash. */
function activated(registered: ServiceWorkerRegistration): Promise<ServiceWorkerRegistration> {
  return new Promise((resolve, reject) => {
    const check = () => {
      const coming = registered.installing ?? registered.waiting;
      if (registered.active) resolve(registered);
      else if (coming) coming.addEventListener("statechange", check, { once: true });
      else reject(new Error("The service worker did not install."));
    };
    check();
  });
}

/** After the page has loaded, so that it takes nothing from an approval on a slow link. */
export function installServiceWorker() {
  if (!("serviceWorker" in navigator) || import.meta.env.DEV) return;
  addEventListener("load", () =>
    registration().catch(() => {
      // The portal works without it, and the notification settings say why it failed.
    }),
  );
}

export async function closeNotifications(isStale: (notification: Notification) => boolean = () => true) {
  // A browser may refuse all this, or have no notifications outside an installed app.
  const installed = await navigator.serviceWorker?.getRegistration(workerUrl).catch(() => undefined);
  const shown = (await installed?.getNotifications?.().catch(() => undefined)) ?? [];
  for (const notification of shown.filter(isStale)) notification.close();
}
