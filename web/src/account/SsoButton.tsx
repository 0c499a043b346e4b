import { useSearch } from "wouter";
import { Button } from "../ui/Button";
import { ErrorNotice } from "../ui/Notice";
import { useDeparture, useProvider } from "./sso";

/** Below a password form, so that its late arrival moves no field. */
export function SsoButton() {
  const provider = useProvider();
  const depart = useDeparture("/api/auth/sso", useSearch());
  return (
    provider && (
      <div className="form">
        <p className="entrance-or hint">or</p>
        <Button className="button-large" busy={depart.isPending} onClick={() => depart.mutate()}>
          Continue with {provider}
        </Button>
        <ErrorNotice error={depart.error} />
      </div>
    )
  );
}
