import { useMe } from "../account/session";
import { Roles } from "../roles/Roles";
import { Page } from "../ui/Page";
import { Blank } from "../ui/States";
import { Tab, TabbedPage } from "../ui/TabbedPage";
import { BoundarySection } from "./BoundarySection";
import { Users } from "./Users";

export default function AdminPage({ tab }: { tab?: string }) {
  const me = useMe().data;
  if (!me?.admin) {
    return (
      <Page title="Admin">
        <Blank title="For admins only">Ask an admin of this server to make the change, or to make you an admin.</Blank>
      </Page>
    );
  }
  return (
    <TabbedPage title="Admin" base="/admin" open={tab}>
      <Tab id="people" label="People">
        <Users myId={me.id} />
      </Tab>
      <Tab id="instances" label="Instances"></Tab>
      <Tab id="agents" label="Agents">
        <Roles shelf="team" />
      </Tab>
      <Tab id="limits" label="Limits"></Tab>
      <Tab id="integrations" label="Integrations"></Tab>
      <Tab id="isolation" label="Isolation">
        <BoundarySection />
      </Tab>
    </TabbedPage>
  );
}
