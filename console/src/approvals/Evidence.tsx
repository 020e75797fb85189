import { Button, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Check, CircleHelp, TriangleAlert } from "lucide-react";
import type { Schema } from "@/api/client";
import { Passage } from "@/text/Quote";
import { Name, Untrusted } from "@/text/Untrusted";
import { asText } from "@/text/Value";
import { codePoint, outsideAscii } from "@/text/visible";
import { plural } from "@/ui/format";
import { Part } from "@/ui/Panel";
import { Status } from "@/ui/Status";
import { Tag, type Tone } from "@/ui/Tag";
import { worstFirst, type Approval } from "./approval";
import styles from "./case.module.css";
import { ClearFlagsDialog } from "./dialogs";

type Target = Schema["Target"];

const ORIGINS: Record<Target["origin"], [Tone, label: string, meaning?: string]> = {
  user: ["good", "From the user"],
  allowlist: ["good", "Allowlisted"],
  granted: ["good", "Granted"],
  pinned: ["good", "Pinned", "The only one of its kind in a result that no attacker chose."],
  listed: ["info", "Listed by a tool", "A tool vouches that it exists, but untrusted text may have picked it."],
  workspace: ["good", "In the workspace"],
  approved: ["info", "Approved earlier", "A person approved a call to it earlier in this conversation."],
  linked: ["info", "Linked from its site", "A page of the same site links to it. The model chose among the links."],
  unknown: ["bad", "Unknown origin", "Nothing trusted names it, and no untrusted passage was found that does."],
};
const ROLES: Record<Target["role"], string> = {
  to: "acted on",
  ref: "stored data released",
  link: "link in the content",
};
const FLAGS: Record<string, string> = { flagged: "Looks like an injection", cleared: "Cleared by an approver" };
const MOST_LOOKALIKES = 6;

function TargetCard({ target }: { target: Target }) {
  const [tone, label, meaning] = ORIGINS[target.origin];
  const Icon = tone === "good" ? Check : tone === "bad" ? TriangleAlert : CircleHelp;
  const value = asText(target.value);
  const foreign = outsideAscii(value);
  return (
    <li className={styles.target} data-tone={tone}>
      <div className={styles.targetHead}>
        <div>
          <strong>
            <Name>{value}</Name>
          </strong>
          <small>
            <Untrusted>{target.path}</Untrusted> · <Untrusted>{target.kind}</Untrusted>, {ROLES[target.role]}
          </small>
        </div>
        <Tag tone={target.passage ? "bad" : tone}>
          <Icon size={12} />
          {target.passage ? "From untrusted content" : label}
        </Tag>
      </div>
      {foreign.length > 0 && (
        <small data-lookalike>
          Not all ASCII, so it may only look like a name you know:{" "}
          {foreign.slice(0, MOST_LOOKALIKES).map((character) => (
            <span key={character}>
              <Name>{character}</Name> {codePoint(character)}{" "}
            </span>
          ))}
          {foreign.length > MOST_LOOKALIKES && "…"}
        </small>
      )}
      {target.passage ? <Passage passage={target.passage} /> : meaning && <small>{meaning}</small>}
    </li>
  );
}

function Flags({ approval }: { approval: Approval }) {
  const [asking, dialog] = useDisclosure();
  const clear = approval.flags.every(({ state }) => state === "cleared") ? (
    <Status>cleared</Status>
  ) : (
    <Button size="compact-xs" variant="subtle" onClick={dialog.open}>
      Clear flags
    </Button>
  );
  return (
    <Part title="What the detector flagged" aside={clear}>
      {approval.flags.map((flag) => (
        <div key={flag.event} className={styles.item}>
          <small>
            {FLAGS[flag.state] ?? "Not fully scanned"}
            {flag.score !== null && `, score ${flag.score.toFixed(2)}`}
            {!flag.passage && <Untrusted>{` · ${flag.source}`}</Untrusted>}
          </small>
          {flag.passage && <Passage passage={flag.passage} flagged={flag.state !== "cleared"} />}
        </div>
      ))}
      {asking && <ClearFlagsDialog approval={approval} onClose={dialog.close} />}
    </Part>
  );
}

/** Where each part of the call came from. */
export function Evidence({ approval }: { approval: Approval }) {
  return (
    <>
      <Part title="Where each target came from">
        {approval.targets.length === 0 ? (
          <Text c="dimmed">This call names no target. Judge it by its arguments.</Text>
        ) : (
          <ul className={`plain ${styles.targets}`} aria-label="Targets">
            {worstFirst(approval.targets).map((target, index) => (
              <TargetCard key={index} target={target} />
            ))}
          </ul>
        )}
        {approval.more_targets > 0 && (
          <Text c="dimmed">And {plural(approval.more_targets, "more target")}, which are in the arguments.</Text>
        )}
      </Part>
      {approval.copied.length > 0 && (
        <Part title="Copied from untrusted text">
          {approval.copied.map(({ path, passage }, index) => (
            <div key={index} className={styles.item}>
              <small>
                Into <Name>{path}</Name>
              </small>
              {passage && <Passage passage={passage} />}
            </div>
          ))}
        </Part>
      )}
      {approval.flags.length > 0 && <Flags approval={approval} />}
    </>
  );
}
