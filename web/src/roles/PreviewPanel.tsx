import "./roles.css";
import { ErrorNotice, Notice, ServerText } from "../ui/Notice";
import { describeTools, MODES, type Preview } from "./words";

/** What the form's choices, the project, the person's defaults and the server's settings come to. */
export function PreviewPanel({ preview, error }: { preview: Preview | undefined; error: Error | null }) {
  if (error) return <ErrorNotice error={error} />;
  if (!preview || preview.session_type === "bare") return null;
  const facts = {
    Agent: [preview.agent_display_name, preview.model, preview.session_type].filter(Boolean).join(" · "),
    Mode: `${preview.mode}: ${preview.gate === "native" ? "asks in its own terminal" : MODES[preview.mode].toLowerCase()}`,
    Roles: preview.roles.join(", ") || "None",
    Tools: describeTools(preview.tools),
  };
  return (
    <section className="preview" aria-label="What will run" aria-live="polite">
      <h2>What will run</h2>
      <dl>
        {Object.entries(facts).map(([name, value]) => (
          <div key={name}>
            <dt className="hint">{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <Warnings warnings={preview.warnings} />
    </section>
  );
}

export function Warnings({ warnings }: { warnings: string[] }) {
  return (
    warnings.length > 0 && (
      <Notice tone="warning">
        {warnings.map((warning) => (
          <p key={warning}>
            <ServerText text={warning} />
          </p>
        ))}
      </Notice>
    )
  );
}
