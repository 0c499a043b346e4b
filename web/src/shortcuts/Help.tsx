import { usePreference } from "../lib/preference";
import { Button } from "../ui/Button";
import { Choice } from "../ui/Form";
import { SHORTCUTS_PREFERENCE } from "./useShortcuts";

const SHORTCUTS: Record<string, [keys: string, effect: string][]> = {
  Anywhere: [
    ["g q", "Queue"],
    ["g t", "Terminals side by side"],
    ["g p", "Projects"],
    ["g u", "Usage"],
    ["g s", "Settings"],
    ["n", "New instance"],
    ["w", "What has waited longest"],
    ["?", "This list"],
  ],
  Queue: [
    ["j", "Next"],
    ["k", "Previous"],
    ["/", "Search"],
  ],
  "A card (Enter confirms)": [
    ["a", "Go to Allow"],
    ["d", "Go to the reason to deny"],
  ],
  Instance: [
    ["1–5", "Switch view"],
    ["p", "Write a prompt"],
    ["t", "Type in the terminal"],
    ["Ctrl+F6", "Leave the terminal"],
  ],
};

export function Help({ close }: { close(): void }) {
  const [enabled, setEnabled] = usePreference(SHORTCUTS_PREFERENCE, true);
  return (
    <div className="form">
      <div className="shortcuts">
        {Object.entries(SHORTCUTS).map(([place, shortcuts]) => (
          <section key={place}>
            <h3 className="hint">{place}</h3>
            <dl>
              {shortcuts.map(([keys, effect]) => (
                <div key={keys}>
                  <dt>{effect}</dt>
                  <dd>
                    {keys.split(" ").map((key) => (
                      <kbd key={key}>{key}</kbd>
                    ))}
                  </dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
      <Choice
        label="Use single-key shortcuts"
        hint="They never work while you type in a terminal or a field."
        checked={enabled}
        onChange={({ target }) => setEnabled(target.checked)}
      />
      <div className="dialog-actions">
        <Button onClick={close}>Close</Button>
      </div>
    </div>
  );
}
