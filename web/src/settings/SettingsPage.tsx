import { AgentsSection } from "../agents/AgentsSection";
import { ClassifierSection } from "../agents/ClassifierSection";
import { MyLimits } from "../limits/MyLimits";
import { NtfySection, PushSection } from "../notifications/Channels";
import { OccasionsSection } from "../notifications/Occasions";
import { GitSettings } from "../projects/GitSettings";
import { Preferences } from "../roles/Preferences";
import { Roles } from "../roles/Roles";
import { Tab, TabbedPage } from "../ui/TabbedPage";
import { VoiceSettings } from "../voice/VoiceSettings";
import { Webhooks } from "../webhooks/Webhooks";
import { Account } from "./Account";
import { Appearance } from "./Appearance";
import { Devices } from "./Devices";
import { Tokens } from "./Tokens";
import { TeamVariables, Variables } from "./Variables";

export default function SettingsPage({ tab }: { tab?: string }) {
  return (
    <TabbedPage title="Settings" base="/settings" open={tab}>
      <Tab id="account" label="Account">
        <Account />
        <MyLimits />
        <Appearance />
      </Tab>
      <Tab id="agents" label="Agents">
        <AgentsSection />
        <Variables />
        <TeamVariables />
        <Preferences />
        <Roles shelf="user" />
        <ClassifierSection />
      </Tab>
      <Tab id="notifications" label="Notifications">
        <PushSection />
        <NtfySection />
        <OccasionsSection />
      </Tab>
      <Tab id="voice" label="Voice">
        <VoiceSettings />
      </Tab>
      <Tab id="devices" label="Devices">
        <Devices />
      </Tab>
      <Tab id="git" label="Git">
        <GitSettings />
      </Tab>
      <Tab id="integrations" label="Integrations">
        <Tokens />
        <Webhooks />
      </Tab>
    </TabbedPage>
  );
}
