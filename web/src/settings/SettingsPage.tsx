import { useMutation } from "@tanstack/react-query";
import { signOut, useMe } from "../account/session";
import { AgentsSection } from "../agents/AgentsSection";
import { ClassifierSection } from "../agents/ClassifierSection";
import { chooseTheme, storedTheme, THEMES, type Theme } from "../lib/theme";
import { GitSettings } from "../projects/GitSettings";
import { Preferences } from "../roles/Preferences";
import { Roles } from "../roles/Roles";
import { Button } from "../ui/Button";
import { Choice } from "../ui/Form";
import { ErrorNotice } from "../ui/Notice";
import { Page, Row, Section } from "../ui/Page";
import { Tokens } from "./Tokens";
import { Variables } from "./Variables";

const THEME_NAMES: Record<Theme, string> = { system: "System", light: "Light", dark: "Dark" };

export default function SettingsPage() {
  return (
    <Page title="Settings">
      <Account />
      <AgentsSection />
      <Preferences />
      <Roles shelf="user" />
      <GitSettings />
      <Variables />
      <ClassifierSection />
      <Tokens />
      <Section title="Appearance" about="For this browser. Terminals stay dark.">
        <fieldset className="choices choices-tiles padded" aria-label="Theme">
          {THEMES.map((theme) => (
            <Choice
              key={theme}
              type="radio"
              name="theme"
              label={THEME_NAMES[theme]}
              defaultChecked={theme === storedTheme()}
              onChange={() => chooseTheme(theme)}
            />
          ))}
        </fieldset>
      </Section>
    </Page>
  );
}

function Account() {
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
      </ul>
      <ErrorNotice error={leave.error} />
    </Section>
  );
}
