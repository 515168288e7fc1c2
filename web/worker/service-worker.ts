// Shows the hub's pushes, and opens the tab that one is about. It caches and intercepts nothing.

const worker = self as unknown as ServiceWorkerGlobalScope;

interface Push {
  title: string;
  body: string;
  tag: string;
  route: string;
}

worker.addEventListener("install", () => void worker.skipWaiting());

// Every push must show something, or Safari ends the subscription.
worker.addEventListener("push", (event) => {
  const { title, body, tag, route }: Push = event.data?.json() ?? { title: "Janus", route: "" };
  // A tab's next request replaces its last one, and must be announced all the same.
  const options = { body, tag, renotify: Boolean(tag), data: route, icon: "icon-192.png" };
  event.waitUntil(worker.registration.showNotification(title, options));
});

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openPage(event.notification.data));
});

async function openPage(route: string) {
  const { scope } = worker.registration;
  const pages = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  const page = pages.find(({ url }) => url.startsWith(scope));
  if (!page) return worker.clients.openWindow(`${scope}#/${route}`);
  page.postMessage(route);
  return page.focus();
}
