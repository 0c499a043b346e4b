import { useMe } from "../account/session";
import { CheckSection } from "../isolation/CheckSection";
import { AgentVersionsSection, RunnersSection } from "../isolation/RunnersSection";
import { Quotas, TeamLimits } from "../limits/AdminLimits";
import { Roles } from "../roles/Roles";
import { TeamVariables } from "../settings/Variables";
import { AllInstances, SharingPolicy } from "../sharing/AllInstances";
import { Page } from "../ui/Page";
import { Blank } from "../ui/States";
import { Tab, TabbedPage } from "../ui/TabbedPage";
import { BoundarySection } from "./BoundarySection";
import { CertificateSection } from "./CertificateSection";
import { ServiceAccounts } from "./ServiceAccounts";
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
      <Tab id="instances" label="Instances">
        <AllInstances />
        <SharingPolicy />
      </Tab>
      <Tab id="agents" label="Agents">
        <TeamVariables editable />
        <Roles shelf="team" />
      </Tab>
      <Tab id="limits" label="Limits">
        <TeamLimits />
        <Quotas />
      </Tab>
      <Tab id="integrations" label="Integrations">
        <ServiceAccounts />
      </Tab>
      <Tab id="isolation" label="Isolation">
        <BoundarySection />
        <CheckSection />
        <RunnersSection />
        <AgentVersionsSection />
        <CertificateSection />
      </Tab>
    </TabbedPage>
  );
}
