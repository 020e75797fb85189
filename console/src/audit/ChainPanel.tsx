import { Stack } from "@mantine/core";
import type { Schema } from "@/api/client";
import { useMay } from "@/session/session";
import { count } from "@/ui/format";
import { Link } from "@/ui/Link";
import { Facts, Panel } from "@/ui/Panel";
import { Tag } from "@/ui/Tag";
import { Ago } from "@/ui/Time";
import { VerificationNotice } from "./Verification";

export function ChainPanel({ chain }: { chain: Schema["Chain"] }) {
  const signature = chain.signature_valid ? <Tag tone="good">Valid</Tag> : <Tag tone="bad">Not valid</Tag>;
  return (
    <Panel
      title="Audit chain"
      about="Sealed records cannot change unnoticed."
      actions={useMay("auditor") && <Link to="/audit/">Open</Link>}
    >
      <Stack gap="sm">
        <VerificationNotice verification={chain.verification} />
        <Facts
          facts={{
            "Sealed records": count(chain.records),
            "Waiting for a seal": count(chain.unsealed),
            "Last signed": chain.signed_at ? <Ago at={chain.signed_at} /> : "Never",
            Signature: chain.signed_at && signature,
          }}
        />
      </Stack>
    </Panel>
  );
}
