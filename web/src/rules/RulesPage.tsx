import "./rules.css";
import { useMe } from "../account/session";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { StoredRule } from "../api/types";
import { reload } from "../api/useChange";
import { usePages } from "../api/usePages";
import { Sentence } from "../approvals/ExactText";
import { Ago } from "../ui/Ago";
import { ConfirmButton, DialogButton } from "../ui/Dialog";
import { Page, Row, Section } from "../ui/Page";
import { PagedList } from "../ui/States";
import { listOf, RuleForm } from "./RuleForm";
import { TryCommand } from "./TryCommand";

type Source = StoredRule["source"];

const SECTIONS: Record<Source, { title: string; about: string; empty: string; add?: string }> = {
  team: {
    title: "Team rules",
    about: "They hold for everyone and every agent. Admins change them.",
    empty: "None. The built-in damage control still applies.",
    add: "Add a team rule",
  },
  user: { title: "Your rules", about: "They hold for all of your instances.", empty: "None yet.", add: "Add a rule" },
  remembered: {
    title: "Remembered",
    about: "What you chose to allow and remember on a card.",
    empty: "Nothing yet.",
  },
};

export default function RulesPage() {
  const isAdmin = useMe().data?.admin === true;
  return (
    <Page title="Rules" lead="What agents may do unasked. A deny beats an ask, and an ask beats an allow.">
      <TryCommand />
      <Rules source="team" editable={isAdmin} />
      <Rules source="user" editable />
      <Rules source="remembered" editable />
    </Page>
  );
}

function Rules({ source, editable }: { source: Source; editable: boolean }) {
  const { title, about, empty, add } = SECTIONS[source];
  const rules = usePages(listOf(source), ({ params }) =>
    api.GET("/api/rules", { params: { query: { ...params.query, source } } }),
  );
  return (
    <Section title={title} about={about}>
      <PagedList query={rules} label={title} empty={empty}>
        {(stored) => <RuleRow key={stored.id} stored={stored} editable={editable} />}
      </PagedList>
      {editable && add && (
        <div className="panel-foot">
          <DialogButton icon="plus" title={add} content={(close) => <RuleForm source={source} close={close} />}>
            {add}
          </DialogButton>
        </div>
      )}
    </Section>
  );
}

function RuleRow({ stored, editable }: { stored: StoredRule; editable: boolean }) {
  const { id, source, name, rule, sentence, project, instance } = stored;
  const place = (instance && `Instance ${instance.name}`) ?? (project && `Project ${project.name}`) ?? "Always";
  const facts = [name ?? place, rule.other_approver && "needs another approver", rule.reason].filter(Boolean);
  const title = (
    <span className="rule">
      <span className={rule.effect === "deny" ? "tag tag-warning" : "tag"}>{rule.effect}</span>{" "}
      <Sentence text={sentence} />
    </span>
  );
  const detail = (
    <>
      {facts.join(" · ")} · <Ago time={stored.created_at} />
    </>
  );
  return (
    <Row title={title} detail={detail}>
      {editable && (
        <>
          {name && (
            <DialogButton
              tone="quiet"
              title={`Edit ${name}`}
              content={(close) => <RuleForm {...{ source, stored, close }} />}
            >
              Edit
            </DialogButton>
          )}
          <ConfirmButton
            tone="quiet"
            title={`Remove ${name ?? "this rule"}?`}
            consequence="It ends at once, for running instances too."
            verb="Remove"
            run={() => unwrap(api.DELETE("/api/rules/{id}", byId(id))).then(() => reload(listOf(source)))}
          >
            Remove
          </ConfirmButton>
        </>
      )}
    </Row>
  );
}
