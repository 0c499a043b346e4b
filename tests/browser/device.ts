import type { BrowserContext, Page, Worker } from "@playwright/test";
import { until } from "../harness/index.ts";
import { PushDevice } from "../harness/receiver.ts";

/** What the tests use of a service worker's global scope. */
interface WorkerScope {
  registration: { getNotifications(): Promise<(Notification & { actions: { title: string }[] })[]> };
  clients: { openWindow(url: string): Promise<null> };
  NotificationEvent: new (type: string, init: object) => Event;
  dispatchEvent(event: Event): void;
}

/** Chromium subscribes at its maker's service, which tests cannot reach. This hands the page a local one instead. */
function subscribeLocally({ endpoint, keys }: { endpoint: string; keys: object }) {
  const current = () => {
    const key = localStorage.getItem("subscribed with");
    return (
      key && {
        endpoint,
        options: { applicationServerKey: new Uint8Array(JSON.parse(key)).buffer },
        toJSON: () => ({ endpoint, keys, expirationTime: null }),
        unsubscribe: async () => localStorage.removeItem("subscribed with"),
      }
    );
  };
  Object.assign(globalThis.PushManager?.prototype ?? {}, {
    getSubscription: async () => current(),
    async subscribe({ applicationServerKey }: { applicationServerKey: Uint8Array }) {
      localStorage.setItem("subscribed with", JSON.stringify([...applicationServerKey]));
      return current();
    },
  });
}

/** A browser with the portal's real service worker, and the push service in front of it. */
export class Device {
  private constructor(
    readonly service: PushDevice,
    readonly context: BrowserContext,
    /** An empty tab, through which DevTools reaches the worker while the portal is closed. */
    private readonly blank: Page,
  ) {}

  static async around(page: Page): Promise<Device> {
    const [context, service] = [page.context(), await new PushDevice().listen()];
    await context.grantPermissions(["notifications"]);
    await context.addInitScript(subscribeLocally, { endpoint: service.url, keys: service.keys });
    const blank = await context.newPage();
    await page.bringToFront();
    return new Device(service, context, blank);
  }

  /** Decrypts the service's next message, and has Chromium deliver it as a push. Gives the notification. */
  async receive() {
    const message = await this.service.message();
    const devtools = await this.context.newCDPSession(this.blank);
    let installed: { registrationId: string; scopeURL: string } | undefined;
    devtools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations }) => {
      installed ??= registrations[0];
    });
    await devtools.send("ServiceWorker.enable");
    const { registrationId, scopeURL } = await until("the service worker", () => installed);
    const [origin, data] = [new URL(scopeURL).origin, JSON.stringify(message)];
    await devtools.send("ServiceWorker.deliverPushMessage", { origin, registrationId, data });
    return this.shown(message.title);
  }

  shown(title: string) {
    return until(`the notification "${title}"`, async () =>
      (await this.notifications()).find((it) => it.title === title),
    );
  }

  async notifications() {
    return (await this.#worker()).evaluate(async () => {
      const shown = await (globalThis as unknown as WorkerScope).registration.getNotifications();
      return shown.map(({ title, body, actions }) => ({ title, body, buttons: actions.map((it) => it.title) }));
    });
  }

  /**
   * Presses a button of a notification, or the notification itself, and gives the address of the window that the worker
   * asks for. No test can make a real tap, and without one the browser would open none.
   */
  async press(title: string, action = ""): Promise<string | undefined> {
    return (await this.#worker()).evaluate(
      async ([title, action]) => {
        const scope = globalThis as unknown as WorkerScope;
        const notification = (await scope.registration.getNotifications()).find((it) => it.title === title);
        let [opened, work]: [string?, Promise<unknown>?] = [];
        scope.clients.openWindow = async (url) => {
          opened = url;
          return null;
        };
        const tap = new scope.NotificationEvent("notificationclick", { notification, action });
        scope.dispatchEvent(
          Object.assign(tap, {
            waitUntil(promise: Promise<unknown>) {
              work = promise;
            },
          }),
        );
        await work;
        return opened;
      },
      [title, action],
    );
  }

  #worker(): Promise<Worker> {
    return until("the service worker", () => this.context.serviceWorkers().at(-1));
  }
}
