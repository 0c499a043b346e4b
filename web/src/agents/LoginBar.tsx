import "./login.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Instance } from "../api/types";
import { isLive } from "../instances/condition";
import { copyText } from "../lib/clipboard";
import { useFlash } from "../lib/useFlash";
import { Button, IconButton } from "../ui/Button";
import { ErrorNotice, Notice } from "../ui/Notice";
import { addressesIn } from "./addresses";

/** A login prints its address within moments of a key press. */
const READ_EVERY_MS = 700;
/** A login may print a link to its terms or its help beside the one to open. */
const MOST_LINKS = 3;

/** Above a login's terminal: the address to open, and afterwards how it went. */
export function LoginBar({ instance }: { instance: Instance }) {
  const [, navigate] = useLocation();
  const [note, flash] = useFlash();
  const live = isLive(instance);
  const addresses = useQuery({
    queryKey: ["login", instance.id],
    queryFn: () => unwrap(api.GET("/api/instances/{id}/output", byId(instance.id))),
    select: ({ text }) => addressesIn(text).slice(-MOST_LINKS),
    refetchInterval: READ_EVERY_MS,
    enabled: live,
    gcTime: 0,
  });
  const finish = useMutation({
    mutationFn: () => unwrap(api.DELETE("/api/instances/{id}", byId(instance.id))),
    onSuccess: () => navigate("/settings/agents", { replace: true }),
  });

  return (
    <Notice tone={!live && instance.exit_code === 0 ? "good" : "info"}>
      <div className="login-bar">
        <div>
          {!live && <p>The login has ended.</p>}
          {live && !addresses.data?.length && <p>Follow the login below. Any address that it prints shows here.</p>}
          {live &&
            addresses.data?.map((address) => (
              <p key={address} className="login-link">
                <a href={address} target="_blank" rel="noreferrer" className="clipped">
                  {address}
                </a>
                <IconButton
                  icon="copy"
                  label="Copy the address"
                  onClick={async () => flash((await copyText(address)) ? "Copied" : "The browser refused to copy")}
                />
              </p>
            ))}
        </div>
        <Button tone={live ? "plain" : "primary"} busy={finish.isPending} onClick={() => finish.mutate()}>
          {live ? "Close" : "Done"}
        </Button>
      </div>
      {note && <div className="toast">{note}</div>}
      <ErrorNotice error={finish.error} />
    </Notice>
  );
}
