import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useMe } from "../account/session";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import { reload, useChange } from "../api/useChange";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogActions, DialogButton } from "../ui/Dialog";
import { type Fields, Form, Input, VERBATIM } from "../ui/Form";
import { ErrorNotice, Notice, ServerText } from "../ui/Notice";
import { Row, Section } from "../ui/Page";
import { Loaded } from "../ui/States";
import { findObstacle } from "./obstacle";
import { fetchNotifications, NOTIFICATIONS, type Notifications, turnOff, turnOn } from "./subscription";
import { Health, type Test, TestButton, TestResult } from "./TestButton";

type Channel = Notifications["devices"][number];

export const useNotifications = () => useQuery({ queryKey: [NOTIFICATIONS], queryFn: fetchNotifications });

const useTest = (): Test =>
  useMutation({
    mutationFn: (id) => unwrap(api.POST("/api/me/channels/{id}/test", byId(id))),
    onSettled: () => reload(NOTIFICATIONS),
  });

export function PushSection() {
  return (
    <Section
      title="Push"
      about="Reaches a browser or an installed app while it is closed. Messages are encrypted for the device, and end when it signs out."
    >
      <Loaded query={useNotifications()}>{(notifications) => <Devices notifications={notifications} />}</Loaded>
    </Section>
  );
}

function Devices({ notifications }: { notifications: Notifications }) {
  const { devices, login_id } = notifications;
  const userId = useMe().data?.id ?? "";
  // Asked again when the person comes back from the browser's settings.
  const obstacle = useQuery({ queryKey: [NOTIFICATIONS, "obstacle"], queryFn: findObstacle }).data;
  const enable = useMutation({
    mutationFn: () => turnOn(userId, notifications),
    onSettled: () => reload(NOTIFICATIONS),
  });
  const test = useTest();
  const isOn = devices.some((device) => device.login_id === login_id);
  return (
    <>
      {devices.length === 0 ? (
        <p className="rows-empty">No device gets push yet.</p>
      ) : (
        <ul className="rows" aria-label="Devices with push">
          {devices.map((device) => (
            <ChannelRow key={device.id} channel={device} test={test} isHere={device.login_id === login_id} />
          ))}
        </ul>
      )}
      <TestResult
        test={test}
        accepted="The push service took it. If nothing shows, check Do Not Disturb, and that the system lets this browser notify."
      />
      {obstacle ? (
        <Notice tone="warning">
          <ServerText text={obstacle} />
        </Notice>
      ) : (
        <ErrorNotice error={enable.error} />
      )}
      {!isOn && obstacle === null && (
        <div className="panel-foot">
          <Button tone="primary" busy={enable.isPending} onClick={() => enable.mutate()}>
            Turn on for this device
          </Button>
        </div>
      )}
    </>
  );
}

function ChannelRow({ channel, test, isHere }: { channel: Channel; test: Test; isHere?: boolean }) {
  const title: ReactNode = (
    <>
      {channel.name} {isHere && <span className="tag">This device</span>}
    </>
  );
  const remove = async () => {
    await unwrap(api.DELETE("/api/me/channels/{id}", byId(channel.id)));
    if (isHere) await turnOff();
    test.reset();
    await reload(NOTIFICATIONS);
  };
  return (
    <Row title={title} detail={<Health of={channel} />}>
      <TestButton test={test} id={channel.id} />
      <ConfirmButton
        tone="quiet"
        title={`Remove ${channel.name}?`}
        consequence="It gets no more notifications."
        verb="Remove"
        run={remove}
      >
        Remove
      </ConfirmButton>
    </Row>
  );
}

export function NtfySection() {
  const test = useTest();
  return (
    <Section
      title="ntfy"
      about="Reaches the ntfy app, and needs no certificate here. A message is only a link: no name, command or text leaves this server."
    >
      <Loaded query={useNotifications()}>
        {({ ntfy }) => (
          <>
            {ntfy ? (
              <ul className="rows" aria-label="ntfy topic">
                <ChannelRow channel={ntfy} test={test} />
              </ul>
            ) : (
              <p className="rows-empty">No topic is set.</p>
            )}
            <TestResult test={test} accepted="The ntfy server took it. It shows wherever you subscribe to the topic." />
            <div className="panel-foot">
              <DialogButton title="ntfy topic" content={(close) => <NtfyForm close={close} />}>
                {ntfy ? "Change the topic" : "Set a topic"}
              </DialogButton>
            </div>
          </>
        )}
      </Loaded>
    </Section>
  );
}

function NtfyForm({ close }: { close(): void }) {
  const save = useChange(NOTIFICATIONS, ({ text }: Fields) =>
    unwrap(api.PUT("/api/me/ntfy", { body: { url: text("url"), token: text("token") || null } })).then(close),
  );
  return (
    <Form onSubmit={save.mutate}>
      <Input
        label="Topic address"
        name="url"
        type="url"
        placeholder="https://ntfy.sh/a-long-random-name"
        hint="Anyone who knows an open topic’s name can write to it, so choose one that cannot be guessed. Subscribe to the same in the app."
        {...VERBATIM}
      />
      <Input label="Access token" name="token" type="password" hint="For a protected topic." optional {...VERBATIM} />
      <DialogActions error={save.error} close={close}>
        <Button type="submit" tone="primary" busy={save.isPending}>
          Save
        </Button>
      </DialogActions>
    </Form>
  );
}
