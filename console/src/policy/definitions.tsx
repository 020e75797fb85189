import { Button, Stack, Text } from "@mantine/core";
import { useMemo, useState } from "react";
import { useAction } from "@/api/action";
import { api, reply, type Schema } from "@/api/client";
import { useMay } from "@/session/session";
import { Name, Untrusted } from "@/text/Untrusted";
import { Json } from "@/text/Value";
import { FormDialog } from "@/ui/FormDialog";
import { Item, Items } from "@/ui/Items";
import { Notice } from "@/ui/Notice";
import { Panel, Part } from "@/ui/Panel";
import { Status } from "@/ui/Status";
import { difference } from "./difference";
import styles from "./policy.module.css";

type Pin = Schema["ToolState"];

const ELEMENTS = { added: "ins", removed: "del", same: "span" } as const;

const changedBack = (pin: Pin) => JSON.stringify(pin.definition) === JSON.stringify(pin.changed_definition);

/** Each definition that was offered since the suspension, against the pinned one. */
export function Difference({ pin }: { pin: Pin }) {
  const earlier = pin.earlier_definitions;
  return (
    <Stack gap="sm">
      {changedBack(pin) ? (
        <Notice tone="warn" title="It changed, and has changed back">
          Its server now offers the pinned definition again, which is what accepting keeps. Meanwhile it offered{" "}
          {earlier.length > 0 ? "what is below." : "another, of which no copy was kept."}
        </Notice>
      ) : (
        <Lines from={pin.definition} to={pin.changed_definition} />
      )}
      {earlier.map((definition, index) => (
        <Part key={index} title={`Offered earlier${earlier.length > 1 ? ` (${index + 1} of ${earlier.length})` : ""}`}>
          <Lines from={pin.definition} to={definition} />
        </Part>
      ))}
    </Stack>
  );
}

function Lines({ from, to }: { from: unknown; to: unknown }) {
  const lines = useMemo(() => difference(from, to), [from, to]);
  return (
    <pre className={styles.difference}>
      {lines.map(({ change, text }, index) => {
        const Element = ELEMENTS[change];
        return (
          <Element key={index}>
            <Untrusted>{text}</Untrusted>
          </Element>
        );
      })}
    </pre>
  );
}

function AcceptDialog({ pin, onClose }: { pin: Pin; onClose: () => void }) {
  const accept = useAction(
    () => reply(api.POST("/v1/tools/accept", { body: { tool: pin.name, digest: pin.digest ?? "" } })),
    {
      changes: ["tools"],
      done: "Definition accepted.",
      then: onClose,
    },
  );
  return (
    <FormDialog title="Accept this definition" verb="Accept definition" size="lg" action={accept} onClose={onClose}>
      <Text>
        Models will read this description of <Name>{pin.name}</Name> as trusted text. Accept it only if it gives them no
        instruction that you would not give.
      </Text>
      {(pin.state !== "suspended" || changedBack(pin)) && <Json value={pin.definition} />}
      {pin.state === "suspended" && <Difference pin={pin} />}
    </FormDialog>
  );
}

export function Accept({ pin }: { pin: Pin }) {
  // The dialog keeps the definition that it opened with, so the digest sent is that of the one read.
  const [reading, setReading] = useState<Pin>();
  if (!useMay("admin") || (pin.state !== "suspended" && pin.state !== "pinned")) return null;
  return (
    <>
      <Button size="xs" variant="default" onClick={() => setReading(pin)}>
        Accept
      </Button>
      {reading && <AcceptDialog pin={reading} onClose={() => setReading(undefined)} />}
    </>
  );
}

export function ChangedDefinitions({ pins }: { pins: Pin[] }) {
  if (pins.length === 0) return null;
  return (
    <Panel
      flush
      title="Changed definitions"
      about="Their servers have described these tools otherwise. Calls to them are denied until an admin accepts the change."
    >
      <Items label="Changed definitions">
        {pins.map((pin) => (
          <Item
            key={pin.name}
            head={
              <>
                <strong>
                  <Name>{pin.name}</Name>
                </strong>
                <Status>{pin.state}</Status>
              </>
            }
            actions={<Accept pin={pin} />}
          >
            <Difference pin={pin} />
          </Item>
        ))}
      </Items>
    </Panel>
  );
}
