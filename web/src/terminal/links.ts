/** The address, if it is one that is safe to open. */
export function webAddress(uri: string): string | undefined {
  try {
    const { protocol, href } = new URL(uri);
    return protocol === "http:" || protocol === "https:" ? href : undefined;
  } catch {
    return undefined;
  }
}

export function openLink(uri: string) {
  const address = webAddress(uri);
  if (address) window.open(address, "_blank", "noopener,noreferrer");
}
