import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Limits, Quota } from "../api/types";
import { reload, useChange } from "../api/useChange";
import { usePages } from "../api/usePages";
import { useFlash } from "../lib/useFlash";
import { Button } from "../ui/Button";
import { DialogActions, DialogButton } from "../ui/Dialog";
import { type Fields, Form, Input } from "../ui/Form";
import { ErrorNotice, Notice } from "../ui/Notice";
import { Row, Section } from "../ui/Page";
import { Loaded, PagedList } from "../ui/States";
import { FIELDS, fromText, isReached, standing, toText } from "./fields";

const [TEAM, QUOTAS] = ["team-limits", "quotas"];

const limitsOf = ({ text }: Fields) =>
  Object.fromEntries(FIELDS.map((field) => [field.key, fromText(field, text(field.key))]));

const useTeamLimits = () => useQuery({ queryKey: [TEAM], queryFn: () => unwrap(api.GET("/api/team/limits")) });

export function TeamLimits() {
  const [outcome, flash] = useFlash();
  const save = useMutation({
    mutationFn: (fields: Fields) => unwrap(api.PUT("/api/team/limits", { body: limitsOf(fields) })),
    onSuccess: () => Promise.all([reload(TEAM), reload(QUOTAS)]).then(() => flash("Saved")),
  });
  return (
    <Section
      title="Limits for each user"
      about="They apply at once. At a time or spend cap the agent is interrupted, and its owner is told. It takes no prompt until the cap is raised."
    >
      <Loaded query={useTeamLimits()}>
        {(limits) => (
          <Form className="form padded" onSubmit={save.mutate}>
            <LimitInputs limits={limits} />
            <Unpriced />
            <ErrorNotice error={save.error} />
            <div className="dialog-actions">
              <Button type="submit" tone="primary" aria-live="polite" busy={save.isPending}>
                {outcome ?? "Save limits"}
              </Button>
            </div>
          </Form>
        )}
      </Loaded>
    </Section>
  );
}

/** `fallback` has what applies where a field is left empty. */
function LimitInputs({ limits, fallback }: { limits: Limits; fallback?: Limits }) {
  const system = useQuery({ queryKey: ["system"], queryFn: () => unwrap(api.GET("/api/system")) });
  const { cgroups = true, pods = false } = system.data?.boundary ?? {};
  const isUnenforced = ({ key, needsCgroups }: (typeof FIELDS)[number]) =>
    needsCgroups && (!cgroups || (pods && key === "processes"));
  return (
    <div className="field-pair field-pair-wide">
      {FIELDS.map((field) => (
        <Input
          key={field.key}
          name={field.key}
          label={field.unit ? `${field.label} (${field.unit})` : field.label}
          hint={isUnenforced(field) ? "Not enforced here: see Isolation." : field.hint}
          type="number"
          inputMode="decimal"
          min={0}
          step={field.unit === "" || field.unit === "MB" ? 1 : "any"}
          required={false}
          placeholder={toText(field, fallback?.[field.key]) || "No limit"}
          defaultValue={toText(field, limits[field.key])}
        />
      ))}
    </div>
  );
}

const useQuotas = () => usePages(QUOTAS, (page) => api.GET("/api/team/quotas", page));

/** A spend cap that cannot see what is spent must say so. */
function Unpriced() {
  const capped = useQuotas().data?.filter(({ limits }) => limits.instance_spend_usd ?? limits.monthly_spend_usd);
  const models = [...new Set(capped?.flatMap((quota) => quota.unpriced_models))];
  if (models.length === 0) return null;
  return (
    <Notice tone="warning">
      Spend caps do not count {models.join(", ")}, for lack of a price. <Link href="/usage">Set prices</Link>
    </Notice>
  );
}

export function Quotas() {
  const quotas = useQuotas();
  return (
    <Section
      title="This month"
      about="What each user and service account has taken. Their own limits replace the team’s."
    >
      <PagedList query={quotas} label="What each user has taken" empty="Nobody yet.">
        {(quota) => <QuotaRow key={quota.user.id} quota={quota} />}
      </PagedList>
    </Section>
  );
}

function QuotaRow({ quota }: { quota: Quota }) {
  const { name } = quota.user;
  const measured = FIELDS.filter((field) => typeof field.taken?.(quota) === "number");
  return (
    <Row
      title={
        <>
          {name}
          {Object.values(quota.own_limits).some((value) => value !== null) && <span className="tag">own limits</span>}
          {measured.some((field) => isReached(field, quota)) && <span className="tag tag-warning">at a limit</span>}
        </>
      }
      detail={measured.map((field) => standing(field, quota) + (field.unit ? "" : " live")).join(" · ")}
    >
      <DialogButton tone="quiet" title={`Limits for ${name}`} content={(close) => <OwnLimits {...{ quota, close }} />}>
        Set limits
      </DialogButton>
    </Row>
  );
}

function OwnLimits({ quota, close }: { quota: Quota; close(): void }) {
  const save = useChange(QUOTAS, (fields: Fields) =>
    unwrap(api.PUT("/api/users/{id}/limits", { ...byId(quota.user.id), body: limitsOf(fields) })),
  );
  return (
    <Form onSubmit={(fields) => save.mutate(fields, { onSuccess: close })}>
      <p className="muted">Where a field is empty, the team’s limit applies.</p>
      <LimitInputs limits={quota.own_limits} fallback={useTeamLimits().data} />
      <DialogActions error={save.error} close={close}>
        <Button type="submit" tone="primary" busy={save.isPending}>
          Save
        </Button>
      </DialogActions>
    </Form>
  );
}
