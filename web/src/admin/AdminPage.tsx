import { useMe } from "../account/session";
import { Roles } from "../roles/Roles";
import { Page } from "../ui/Page";
import { Blank } from "../ui/States";
import { BoundarySection } from "./BoundarySection";
import { Users } from "./Users";

export default function AdminPage() {
  const me = useMe().data;
  return (
    <Page title="Admin">
      {me?.admin ? (
        <>
          <Users myId={me.id} />
          <Roles shelf="team" />
          <BoundarySection />
        </>
      ) : (
        <Blank title="For admins only">Ask an admin of this server to make the change, or to make you an admin.</Blank>
      )}
    </Page>
  );
}
