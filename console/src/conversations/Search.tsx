/** What a search by value or by passage found, and what it covered. */

import { Stack, Text } from "@mantine/core";
import type { Schema } from "@/api/client";
import { useMay } from "@/session/session";
import { Name, Untrusted } from "@/text/Untrusted";
import { plural, sentence } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Notice } from "@/ui/Notice";
import { Status } from "@/ui/Status";
import { Tag } from "@/ui/Tag";
import { Timestamp } from "@/ui/Time";

type Coverage = Schema["Coverage"];
type Found = { id: string; match: Schema["Match"] };

const SOUGHT: Record<Coverage["kind"], string> = {
  address: "for this address",
  link: "for this link and those below it",
  host: "for this host and those under it, in links and addresses too",
  identifier: "for this identifier",
  words: "for an argument or field that is exactly this. Plain words inside a longer text are not found",
  passage: "for any sentence of the flagged passage",
};

export function Covered({ coverage, value }: { coverage: Coverage; value?: string }) {
  const { since, behind_since: behind, unreadable } = coverage;
  const auditor = useMay("auditor");
  return (
    <Stack gap={8} px="md" py={10} role="status" style={{ borderTop: "1px solid var(--line)" }}>
      {behind && (
        <Notice tone="warn" title="This may not be all">
          What came after <Timestamp at={behind} /> is still being indexed. Refresh to search again.
        </Notice>
      )}
      {unreadable > 0 && (
        <Notice tone="warn" title={`${plural(unreadable, "stored event")} could not be decrypted, or searched`} />
      )}
      <Text size="xs" c="dimmed">
        Searched the messages, calls and results that you may read
        {since && (
          <>
            , back to <Timestamp at={since} />,
          </>
        )}{" "}
        {SOUGHT[coverage.kind]}. Not searched: images, files, credentials, and content that expired after{" "}
        {plural(coverage.content_days, "day")}.{" "}
        {auditor && value && (
          <Link to="/audit/" params={{ q: value }} className="underlined">
            Search older calls in the audit trail
          </Link>
        )}
      </Text>
    </Stack>
  );
}

const More = ({ shown, of }: { shown: number; of: number }) =>
  of > shown && <li className="muted">and {of - shown} more</li>;

export function Places({ id, match }: Found) {
  return (
    <ul className="plain">
      {match.places.map(({ seq, type }) => (
        <li key={seq}>
          <Link to="/conversations/" params={{ id, event: String(seq) }}>
            {sentence(type)}, event {seq}
          </Link>
        </li>
      ))}
      <More shown={match.places.length} of={match.events} />
      {!match.whole && (
        <li>
          <Tag>Only a part of it</Tag>
        </li>
      )}
    </ul>
  );
}

export function NextCalls({ id, match }: Found) {
  if (match.later_calls === 0) return <span className="muted">No call since</span>;
  return (
    <Stack component="ol" className="plain" gap={3}>
      {match.next_calls.map(({ seq, tool, targets, status }) => (
        <li key={seq}>
          <Status>{status}</Status>{" "}
          <Link to="/conversations/" params={{ id, event: String(seq) }}>
            <Name>{tool}</Name>
          </Link>
          {targets.length > 0 && (
            <>
              <span className="muted"> → </span>
              <Untrusted>{targets.join(", ")}</Untrusted>
            </>
          )}
        </li>
      ))}
      <More shown={match.next_calls.length} of={match.later_calls} />
    </Stack>
  );
}
