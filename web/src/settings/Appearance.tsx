import { chooseTheme, storedTheme, THEMES, type Theme } from "../lib/theme";
import { Choice } from "../ui/Form";
import { Section } from "../ui/Page";

const THEME_NAMES: Record<Theme, string> = { system: "System", light: "Light", dark: "Dark" };

export function Appearance() {
  return (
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
  );
}
