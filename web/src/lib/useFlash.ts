import { useEffect, useState } from "react";

/** Long enough to read one sentence. */
const FLASH_MS = 4_000;

/** A message that clears itself. */
export function useFlash(): [string | undefined, (text: string) => void] {
  const [flash, setFlash] = useState<{ text: string }>();
  useEffect(() => {
    if (!flash) return;
    const timer = setTimeout(() => setFlash(undefined), FLASH_MS);
    return () => clearTimeout(timer);
  }, [flash]);
  return [flash?.text, (text) => setFlash({ text })];
}
