import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useLocation } from "wouter";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { Agent } from "../api/types";
import { reload, useChange } from "../api/useChange";
import { VARIABLES } from "../settings/Variables";
import { Button } from "../ui/Button";
import { DialogActions, DialogButton } from "../ui/Dialog";
import { type Fields, Form, Input, Select, VERBATIM } from "../ui/Form";
import { AGENTS } from "./agents";

export function SignInButton({ agent }: { agent: Agent }) {
  return (
    <DialogButton
      tone={agent.authenticated ? "quiet" : "plain"}
      title={`Sign in to ${agent.display_name}`}
      content={(close) => <SignInForm agent={agent} close={close} />}
    >
      {agent.authenticated ? "Change" : "Sign in"}
    </DialogButton>
  );
}

function SignInForm({ agent: { agent_type, sign_in }, close }: { agent: Agent; close(): void }) {
  const [, navigate] = useLocation();
  const [keyId, chooseKey] = useState<string>();
  const key = sign_in.keys.find(({ id }) => id === keyId) ?? sign_in.keys[0];
  const params = { path: { agent_type } };
  const store = useChange(AGENTS, async ({ text }: Fields) => {
    await unwrap(
      api.PUT("/api/agents/{agent_type}/key", { params, body: { key_id: key?.id ?? "", key: text("key") } }),
    );
    void reload(VARIABLES);
  });
  const logIn = useMutation({
    mutationFn: () => unwrap(api.POST("/api/agents/{agent_type}/login", { params, body: {} })),
    onSuccess: ({ id }) => navigate(`/instances/${id}`),
  });
  const plain = (label: string) => label.replaceAll("`", "");

  return (
    <Form onSubmit={(fields) => store.mutate(fields, { onSuccess: close })}>
      {sign_in.login_command !== null && (
        <div className="field">
          <Button busy={logIn.isPending} onClick={() => logIn.mutate()}>
            Sign in with your account
          </Button>
          <p className="hint">
            Runs <code>{sign_in.login_command}</code> in a terminal of your own.
          </p>
        </div>
      )}
      {sign_in.keys.length > 1 && (
        <Select label="Kind of key" value={key?.id} onChange={({ target }) => chooseKey(target.value)}>
          {sign_in.keys.map(({ id, label }) => (
            <option key={id} value={id}>
              {plain(label)}
            </option>
          ))}
        </Select>
      )}
      {key && (
        <Input
          label={plain(key.label)}
          name="key"
          type="password"
          hint={
            key.variable
              ? `Encrypted, as your variable ${key.variable}.`
              : "Kept in the agent’s own file, in your home."
          }
          {...VERBATIM}
        />
      )}
      <DialogActions error={store.error ?? logIn.error} close={close}>
        {key && (
          <Button type="submit" tone="primary" busy={store.isPending}>
            Save the key
          </Button>
        )}
      </DialogActions>
    </Form>
  );
}
