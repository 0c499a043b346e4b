import "./pairing.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { encode } from "uqr";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import { reload } from "../api/useChange";
import { useNow } from "../lib/clock";
import { formatCountdown } from "../lib/format";
import { Button } from "../ui/Button";
import { DialogActions, DialogDone } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import { ShownOnce } from "../ui/ShownOnce";
import { Loading } from "../ui/States";
import { deviceName, LOGINS } from "./logins";

const TICK_MS = 1000;
/** The light margin that scanners need, in modules. */
const QUIET_ZONE = 4;
const THIS_MACHINE = /^(localhost|127(\.\d+){3}|\[::1\])$/;

const newestLogin = async () => (await unwrap(api.GET("/api/me/logins", { params: { query: { limit: 1 } } }))).items[0];

async function offer() {
  const before = await newestLogin();
  return { before, ...(await unwrap(api.POST("/api/me/pairing"))) };
}

/** A code that signs a phone in. It is withdrawn when its dialog closes. */
export function Pairing({ close }: { close(): void }) {
  const { data: link, error, mutate: renew, isPending } = useMutation({ mutationFn: offer, gcTime: 0 });
  useEffect(() => {
    renew();
    return () => {
      // If this call is lost, the code still expires by itself.
      api.DELETE("/api/me/pairing").catch(() => {});
      reload(LOGINS);
    };
  }, [renew]);

  const left = Date.parse(link?.expires_at ?? "") - useNow(TICK_MS);
  const { data: paired } = useQuery({
    queryKey: ["pairing", link?.url],
    queryFn: async () => {
      const login = await newestLogin();
      return login?.method === "pairing" && login.id !== link?.before?.id ? login : null;
    },
    enabled: ({ state }) => left > 0 && !state.data,
    refetchInterval: TICK_MS,
    gcTime: 0,
  });

  if (paired) {
    return <DialogDone close={close}>{deviceName(paired.user_agent)} is now signed in as you.</DialogDone>;
  }
  if (!link && !error) return <Loading />;
  if (!link || left <= 0) {
    return (
      <div className="form">
        {link && <p className="muted">The code has expired.</p>}
        <DialogActions error={error} close={close}>
          <Button tone="primary" busy={isPending} onClick={() => renew()}>
            Show a new code
          </Button>
        </DialogActions>
      </div>
    );
  }
  return (
    <div className="form">
      <p className="muted">Scan it with your phone’s camera. Whoever scans it first is signed in as you.</p>
      <QrCode text={link.url} />
      {THIS_MACHINE.test(new URL(link.url).hostname) && (
        <Notice tone="warning">
          This address works on this machine only. Open the portal at one that your phone reaches, or set{" "}
          <code>server.public_url</code>.
        </Notice>
      )}
      <ShownOnce
        label="Pairing link"
        hint={`It works once, while this dialog is open, for another ${formatCountdown(left)}.`}
        secret={link.url}
        close={close}
      />
    </div>
  );
}

function QrCode({ text }: { text: string }) {
  const { data, size } = encode(text, { ecc: "M", border: QUIET_ZONE });
  const modules = data.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg className="qr-code" viewBox={`0 0 ${size} ${size}`} role="img" aria-label="QR code of the pairing link">
      <path d={modules.join("")} />
    </svg>
  );
}
