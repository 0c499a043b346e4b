import { useMutation } from "@tanstack/react-query";
import { signOut, useMe } from "../account/session";
import { Button } from "../ui/Button";
import { ErrorNotice } from "../ui/Notice";
import { Row, Section } from "../ui/Page";
import { WaysIn } from "./WaysIn";

export function Account() {
  const me = useMe().data;
  const leave = useMutation({ mutationFn: signOut });
  return (
    <Section title="Account" about="Signing out leaves your instances running.">
      <ul className="rows">
        <Row title={me?.name} detail={me?.email}>
          <Button busy={leave.isPending} onClick={() => leave.mutate()}>
            Sign out
          </Button>
        </Row>
        {me && <WaysIn me={me} />}
      </ul>
      <ErrorNotice error={leave.error} />
    </Section>
  );
}
